package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"
)

const maxBodyBytes = 16 << 10

// refusal is an error in OAuth's terms. Its description must keep to the
// characters of RFC 6749, 5.2, so it never repeats what a client sent.
type refusal struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`

	status     int
	retryAfter time.Duration
}

func refuse(code, format string, args ...any) *refusal {
	return &refusal{Code: code, Description: fmt.Sprintf(format, args...), status: http.StatusBadRequest}
}

func (r *refusal) Error() string { return r.Description }

func (r *refusal) withStatus(status int) *refusal {
	r.status = status
	return r
}

// refusalOf keeps a failure of ours apart from a verdict on the client, which
// would throw away good tokens.
func (s *Server) refusalOf(w http.ResponseWriter, err error) *refusal {
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		if !errors.Is(err, context.Canceled) { // Anybody can cause that, by hanging up.
			s.log.Error("the identity store failed", "error", err)
		}
		refused = refuse("temporarily_unavailable", "Gangway cannot reach its accounts. Try again shortly.").withStatus(http.StatusServiceUnavailable)
		refused.retryAfter = time.Second
	}
	if refused.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refused.retryAfter.Seconds()))))
	}
	return refused
}

// endpoint serves a handler's result or refusal as JSON.
func endpoint[T any](s *Server, status int, handle func(http.ResponseWriter, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(w, r)
		if err == nil {
			writeJSON(w, status, result)
			return
		}
		refused := s.refusalOf(w, err)
		if refused.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="gangway"`)
		}
		writeJSON(w, refused.status, refused)
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Pragma", "no-cache")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return nil, refuse("invalid_request", "The body is larger than 16 KiB.").withStatus(http.StatusRequestEntityTooLarge)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse("invalid_request", "The body took too long to arrive.").withStatus(http.StatusRequestTimeout)
	case err != nil:
		return nil, refuse("invalid_request", "The body was cut short.")
	}
	return body, nil
}

// readForm fills r.PostForm.
func readForm(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/x-www-form-urlencoded" {
		return refuse("invalid_request", "Send the body as application/x-www-form-urlencoded.")
	}
	r.PostForm, err = parseParameters(string(body))
	return err
}

func parseParameters(text string) (url.Values, error) {
	values, err := url.ParseQuery(text)
	if err != nil || len(text) > maxBodyBytes {
		return nil, refuse("invalid_request", "The parameters must be URL-encoded, and at most 16 KiB.")
	}
	for name, given := range values {
		if len(given) > 1 && name != "resource" {
			return nil, refuse("invalid_request", "A parameter is given twice.")
		}
	}
	return values, nil
}

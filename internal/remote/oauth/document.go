package oauth

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"gangway/internal/platform/outbound"
)

const (
	fetchTimeout       = 5 * time.Second
	maxFetches         = 16
	maxCachedDocuments = 256
	usualDocumentAge   = 5 * time.Minute
	maxDocumentAge     = time.Hour
)

// isDocument reports whether a client's id is the URL of its own metadata.
func isDocument(clientID string) bool { return strings.HasPrefix(clientID, "https://") }

// documents fetches client ID metadata documents, and remembers the good ones.
type documents struct {
	web     *http.Client
	fetches chan struct{}

	mu    sync.Mutex
	cache map[string]cachedClient
}

type cachedClient struct {
	client
	until time.Time
}

func newDocuments(privateHosts []string) *documents {
	return &documents{web: outbound.Client(fetchTimeout, privateHosts), fetches: make(chan struct{}, maxFetches), cache: map[string]cachedClient{}}
}

func (s *Server) documentClient(ctx context.Context, id string) (client, error) {
	if known, ok := s.documents.recall(id); ok {
		return known, nil
	}
	address, err := parseURL(id)
	if err != nil || len(address.Path) < 2 || strings.Contains(address.Path+"/", "/./") || strings.Contains(address.Path+"/", "/../") {
		return client{}, refuse("invalid_client", "A client_id that is a URL needs a path, and no user name, dot segment or fragment.")
	}
	body, age, err := s.documents.fetch(ctx, id)
	if err != nil {
		// The cause would tell a stranger about the network behind this server.
		s.log.Warn("a client ID metadata document was not fetched", "url", id, "error", err)
		return client{}, refuse("invalid_client", "The app's description could not be fetched from its client_id. The server's log says why.")
	}
	described, err := s.readDocument(id, body)
	if err == nil {
		s.documents.remember(described, age)
	}
	return described, err
}

func (s *Server) readDocument(id string, body []byte) (client, error) {
	var document struct {
		clientMetadata
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		// ChatGPT prefers private_key_jwt, and lists none here as its other choice.
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}
	switch {
	case json.Unmarshal(body, &document) != nil, document.Name == "":
		return client{}, refuse("invalid_client", "The app's description must be JSON with client_id, client_name and redirect_uris.")
	case document.ID != id:
		return client{}, refuse("invalid_client", "The app's description names another client_id than its own URL.")
	case document.Secret != "", document.AuthMethod != "" && document.AuthMethod != publicClient && !slices.Contains(document.AuthMethods, publicClient):
		return client{}, refuse("invalid_client", "The app's description must offer the token_endpoint_auth_method none, and hold no secret.")
	}
	// A document is written for all servers, so it may list redirects that this one refuses.
	document.Redirects = slices.DeleteFunc(document.Redirects, func(redirect string) bool {
		_, err := s.parseRedirect(redirect)
		return err != nil
	})
	return s.newClient(id, document.clientMetadata)
}

func (d *documents) fetch(ctx context.Context, address string) (body []byte, age time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	select {
	case d.fetches <- struct{}{}:
		defer func() { <-d.fetches }()
	case <-ctx.Done():
		return nil, 0, fmt.Errorf("waiting for other fetches: %w", ctx.Err())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "Gangway")
	response, err := d.web.Do(request)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, 0, fmt.Errorf("status %d", response.StatusCode)
	}
	body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBodyBytes))
	return body, cacheAge(response.Header), err
}

func cacheAge(header http.Header) time.Duration {
	age := usualDocumentAge
	for directive := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Cache-Control"), ",")), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); name {
		case "no-store", "no-cache":
			return 0
		case "max-age":
			seconds, _ := strconv.ParseInt(value, 10, 32) // Nonsense gives 0, and too much the largest.
			age = min(time.Duration(seconds)*time.Second, maxDocumentAge)
		}
	}
	return age
}

func (d *documents) recall(id string) (client, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	cached := d.cache[id]
	return cached.client, time.Now().Before(cached.until)
}

func (d *documents) remember(c client, age time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.cache) >= maxCachedDocuments {
		clear(d.cache)
	}
	d.cache[c.ID] = cachedClient{c, time.Now().Add(age)}
}

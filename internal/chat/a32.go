package chat

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/outbound"
	"gangway/internal/plugin"
)

const (
	maxAnswerBytes = 8 << 20
	maxURLBytes    = 2 << 10
	// defaultWaitSeconds stands in for a missing Retry-After.
	defaultWaitSeconds = 300
	// grace lets A3_2 report its own timeout first.
	grace     = 10 * time.Second
	lookFirst = "Look at the tab before you send it again: it may have arrived."
)

// answer is the assistant's reply, or else a rate limit.
type answer struct {
	text, conversationURL string
	limited               bool
	wait                  time.Duration
}

// turn is the text of a message, which A3_2 may give bare or in an object.
type turn struct{ Text string }

func (t *turn) UnmarshalJSON(encoded []byte) error {
	if bytes.HasPrefix(encoded, []byte(`"`)) {
		return json.Unmarshal(encoded, &t.Text)
	}
	return json.Unmarshal(encoded, (*struct{ Text string })(t))
}

// send makes one request, to the endpoint and nowhere else: no proxy, no redirect, no second try.
func (c *courier) send(ctx context.Context, text string) (answer, error) {
	ctx, stop := context.WithTimeout(ctx, time.Duration(c.Settings.TimeoutSeconds)*time.Second+grace)
	defer stop()
	address, addressErr := url.JoinPath(c.Settings.Endpoint, "api", "chatgpt", url.PathEscape(c.TabID), "send")
	body, bodyErr := json.Marshal(struct {
		Message        string `json:"message"`
		TimeoutSeconds int    `json:"timeoutSeconds"`
	}{text, c.Settings.TimeoutSeconds})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err := errors.Join(addressErr, bodyErr, err); err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if parent := c.Span.Traceparent(); parent != "" {
		request.Header.Set("Traceparent", parent)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return answer{}, unanswered(err)
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if err != nil && response.StatusCode != http.StatusTooManyRequests {
		return answer{}, unanswered(err)
	}
	return c.interpret(response, body)
}

func unanswered(err error) error {
	if outbound.NotSent(err) {
		return fault.New(fault.Unavailable, "a3_2_unreachable", "A3_2 does not answer, so nothing was sent.").
			WithHint("Ask the owner to start it, or to correct endpoint under [chat].").WithCause(err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return late()
	}
	return fault.New(fault.NetworkError, "reply_lost", "The connection to A3_2 failed before its reply.").WithHint(lookFirst).WithCause(err).AfterSideEffects()
}

func late() error {
	return fault.New(fault.Timeout, "reply_timeout", "The agent did not finish its reply in time.").WithHint(lookFirst).AfterSideEffects()
}

func (c *courier) interpret(response *http.Response, body []byte) (answer, error) {
	var said struct {
		ConversationURL  string
		AssistantMessage *turn
		Error            string
	}
	_ = json.Unmarshal(body, &said) // A refusal may have any body, and a success is judged by its message.
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		seconds := min(outbound.AskedWait(response.Header, defaultWaitSeconds, body, "retryAfterSeconds"), plugin.MaxWaitSeconds)
		return answer{limited: true, wait: time.Duration(seconds * float64(time.Second))}, nil
	case status == http.StatusNotFound:
		return answer{}, fault.New(fault.NotFound, "tab_not_found", "A3_2 does not have the tab of %s. Tab ids are lost when it restarts.", c.Agent).
			WithHint("Call register_agent with that name and a new tab_id. Its role, instructions and task stay.")
	case status == http.StatusRequestTimeout, status == http.StatusGatewayTimeout:
		return answer{}, late()
	case status/100 != 2:
		return answer{}, fault.New(fault.ExecutionFailed, "a3_2_error", "A3_2 answered with HTTP %d: %.200q.", status, said.Error).WithHint(lookFirst).AfterSideEffects()
	case len(body) > maxAnswerBytes:
		return answer{}, fault.New(fault.LimitExceeded, "reply_limit", "The reply is larger than 8 MiB.").WithHint("Read it in the tab.").AfterSideEffects()
	case said.AssistantMessage == nil:
		return answer{}, fault.New(fault.ProtocolError, "bad_reply", "A3_2's answer holds no assistantMessage.").WithHint(lookFirst).AfterSideEffects()
	}
	if len(said.ConversationURL) > maxURLBytes {
		said.ConversationURL = ""
	}
	return answer{text: said.AssistantMessage.Text, conversationURL: said.ConversationURL}, nil
}

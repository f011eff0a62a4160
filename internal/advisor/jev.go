package advisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"gangway/internal/clock"
	"gangway/internal/platform/outbound"
)

const (
	maxReplyBytes = 256 << 10
	retryPause    = 200 * time.Millisecond
)

// The types of question. A noul is answered with the probability that it is true.
const (
	noul   = "noul"
	choice = "choice"
)

type question struct {
	Type         string            `json:"type"`
	Instructions string            `json:"instructions"`
	Criteria     map[string]string `json:"criteria"`
}

func whether(instructions, yes, no string) question {
	return question{noul, instructions, map[string]string{"true": yes, "false": no}}
}

// inquiry is the body of a request.
type inquiry struct {
	Model     string              `json:"model"`
	State     any                 `json:"state"`
	Questions map[string]question `json:"questions"`
}

type answer struct {
	Noul       *float64 `json:"noul,omitempty"`
	Choice     string   `json:"choice,omitempty"`
	Confidence float64  `json:"confidence,omitempty"`
}

// ask tries twice, if ctx lasts. It returns nothing that the service
// wrote freely, since a model will read it.
func (a *Advisor) ask(ctx context.Context, q inquiry, body []byte) (map[string]answer, error) {
	reply, retry, err := a.post(ctx, body)
	if retry && clock.Sleep(ctx, retryPause) == nil {
		reply, _, err = a.post(ctx, body)
	}
	if err != nil {
		return nil, err
	}
	var decoded struct{ Answers map[string]answer }
	if json.Unmarshal(reply, &decoded) != nil {
		return nil, errors.New("the reply is not JSON in the Jev wire form")
	}
	answers := map[string]answer{}
	isShare := func(value float64) bool { return value >= 0 && value <= 1 }
	for key, asked := range q.Questions {
		switch got := decoded.Answers[key]; {
		case asked.Type == noul && got.Noul != nil && isShare(*got.Noul):
			answers[key] = answer{Noul: got.Noul}
		case asked.Type == choice && asked.Criteria[got.Choice] != "" && isShare(got.Confidence):
			answers[key] = answer{Choice: got.Choice, Confidence: got.Confidence}
		default:
			return nil, fmt.Errorf("the reply has no valid answer to %s", key)
		}
	}
	return answers, nil
}

func (a *Advisor) post(ctx context.Context, body []byte) (reply []byte, retry bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.settings.URL, bytes.NewReader(body))
	if err != nil {
		return nil, false, err
	}
	request.Header.Set("Authorization", "Bearer "+a.key)
	request.Header.Set("Content-Type", "application/json")
	// A redirect would take the task's text where the owner did not send it.
	client := http.Client{CheckRedirect: outbound.NoRedirect}
	response, err := client.Do(request)
	if err != nil {
		return nil, true, err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		return nil, status == http.StatusTooManyRequests || status >= 500, fmt.Errorf("the service answered with HTTP %d", status)
	}
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return reply, err != nil, err
}

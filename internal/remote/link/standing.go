package link

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"
)

const (
	standingPatience = 10 * time.Second
	// questionGap keeps a machine from loading the gateway's records.
	questionGap = 100 * time.Millisecond
	maxAccounts = 4096
)

// question is how a machine learns what only the gateway knows. It asks on each
// connection, so nothing has to be kept for a machine that is away.
type question struct {
	Challenge string `json:"challenge"`
	// Accounts are those that have worked on the machine.
	Accounts []string `json:"accounts,omitempty"`
}

// standing is the signed answer.
type standing struct {
	Machine   string `json:"machine"`
	Challenge string `json:"challenge"`
	// Clock is the gateway's Unix time, in microseconds.
	Clock     int64             `json:"clock"`
	Epochs    map[string]uint64 `json:"epochs,omitempty"`
	Handovers []Handover        `json:"handovers,omitempty"`
}

// answerer is the gateway's side of that exchange.
type answerer struct {
	fleet     Fleet
	machineID string
	// told says that the machine has yet to act on a kindChanged.
	told atomic.Bool
	busy atomic.Bool
	// These belong to whoever set busy.
	last     time.Time
	answered *outgoing
}

func (a *answerer) answer(w *wire, body []byte) {
	var asked question
	if json.Unmarshal(body, &asked) != nil || len(asked.Accounts) > maxAccounts || a.busy.Swap(true) || a.answered != nil && w.retract(a.answered) {
		w.end(violation("a question is malformed, or came before the last was answered"))
		return
	}
	time.AfterFunc(time.Until(a.last.Add(questionGap)), func() {
		a.last = time.Now()
		a.told.Store(false)
		sealed, err := a.lookUp(w.alive, asked)
		if err != nil {
			w.end(err)
			return
		}
		// The next question can come as soon as this is queued.
		w.mu.Lock()
		defer w.mu.Unlock()
		a.answered = &outgoing{message: message{kind: kindStanding, body: sealed}}
		a.busy.Store(false)
		w.enqueue(a.answered)
	})
}

// lookUp gives no bytes while the records cannot be read, which is no reason to
// lose the replies that the link is carrying.
func (a *answerer) lookUp(ctx context.Context, asked question) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, standingPatience)
	defer cancel()
	epochs, err := a.fleet.Standing(ctx, a.machineID, asked.Accounts)
	if errors.Is(err, ErrUnknownMachine) {
		return nil, err
	}
	var sealed []byte
	if keys, keysErr := a.fleet.Keyring(ctx); err == nil && keysErr == nil {
		sealed = keys.seal(forStanding, standing{
			Machine: a.machineID, Challenge: asked.Challenge, Clock: time.Now().UnixMicro(), Epochs: epochs, Handovers: keys.Handovers,
		})
	}
	return sealed, nil
}

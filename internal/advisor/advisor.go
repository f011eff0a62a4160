// Package advisor asks a Jev model what it thinks of a task or an approval.
// Its answers are shown and decide nothing, so no method returns an error.
package advisor

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"gangway/internal/config"
	"gangway/internal/ident"
	"gangway/internal/platform/filelock"
	"gangway/internal/secret"
)

// The statuses of advice.
const (
	OK          = "ok"
	Unavailable = "unavailable"
)

// Advisor is the client of one service.
type Advisor struct {
	settings  config.Advisor
	key       string
	resources secret.Store
	log       *slog.Logger
}

// New returns nil unless the environment has a key.
func New(settings config.Advisor, resources secret.Store, log *slog.Logger) *Advisor {
	if settings.Key() == "" {
		return nil
	}
	return &Advisor{settings: settings, key: settings.Key(), resources: resources, log: log}
}

func (a *Advisor) timeout() time.Duration {
	return time.Duration(a.settings.TimeoutSeconds) * time.Second
}

// Occasion is one run, or one request of a run. It gets the same advice from every process, however often it is shown.
type Occasion struct {
	// Dir is the task's folder, which holds the cache.
	Dir string
	ID  string
}

// record is what the cache holds. It has no answers if the service gave none.
type record struct {
	Answers map[string]answer `json:"answers,omitempty"`
	// Reused says that an identical inquiry of the task had been answered before.
	Reused bool `json:"reused,omitempty"`
}

func (r record) status() string {
	if r.Answers == nil {
		return Unavailable
	}
	return OK
}

func (r record) scores() map[string]float64 {
	scores := map[string]float64{}
	for key, answer := range r.Answers {
		if answer.Noul != nil {
			scores[key] = rounded(*answer.Noul)
		}
	}
	return scores
}

func rounded(share float64) float64 { return math.Round(share*100) / 100 }

// advise settles an occasion, and says whether this call did. A failure stands for
// that occasion alone, so that a dead service delays one reply and not every poll.
func (a *Advisor) advise(ctx context.Context, o Occasion, frame func() inquiry) (_ record, first bool) {
	dir := filepath.Join(o.Dir, "advice")
	settled := cacheFile(dir, []byte(o.ID))
	if known, found := load(settled); found {
		return known, false
	}
	// Whoever holds the lock is asking, and has as long as we would.
	waiting, cancel := context.WithTimeout(ctx, a.timeout())
	defer cancel()
	_ = os.Mkdir(dir, 0o700) // It exists, or the lock fails.
	release, err := filelock.Take(waiting, settled+".lock", filelock.Forever)
	if err != nil {
		return record{}, false
	}
	defer release()
	if known, found := load(settled); found {
		return known, false
	}
	r := a.consult(waiting, dir, frame())
	if r.Answers == nil && ctx.Err() != nil {
		return r, false // The caller left, which says nothing of the service.
	}
	a.save(settled, r)
	return r, true
}

func (a *Advisor) consult(ctx context.Context, dir string, q inquiry) record {
	q.Model = a.settings.Model
	// Two requests that differ only in what is masked or cut are not the same.
	whole, _ := json.Marshal(q) // It holds only text and flags.
	same := cacheFile(dir, whole)
	if known, found := load(same); found {
		return record{Answers: known.Answers, Reused: true}
	}
	q.State = a.masker().fit(q.State)
	body, _ := json.Marshal(q)
	answers, err := a.ask(ctx, q, body)
	if err != nil {
		a.log.Warn("the advisor gave no advice", "error", err)
		return record{}
	}
	a.save(same, record{Answers: answers})
	return record{Answers: answers}
}

func cacheFile(dir string, key []byte) string {
	return filepath.Join(dir, ident.Digest(key)[:32]+".json")
}

// load takes a file that is half written for one that is absent.
func load(path string) (r record, found bool) {
	content, err := os.ReadFile(path)
	return r, err == nil && json.Unmarshal(content, &r) == nil
}

func (a *Advisor) save(path string, r record) {
	content, _ := json.Marshal(r) // It came from JSON.
	if err := os.WriteFile(path, content, 0o600); err != nil {
		a.log.Warn("keeping advice", "error", err)
	}
}

package dispatch

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"

	"gangway/internal/tool"
)

const (
	// FormLife is how long the answer to a form is taken.
	FormLife = time.Hour
	// maxRounds of forms in one call stay below the ten at which clients give up.
	maxRounds = 8

	voidAnswer = "An answer to a form was ignored: the form had expired, was already answered, or was not shown for this call."
)

// Answer is what came back from a form.
type Answer struct {
	// State is that of the form.
	State string `json:"state"`
	// Filled is nil unless the person accepted.
	Filled tool.Filled `json:"filled"`
}

// formState is what a caller carries, signed, from a form to its answer.
type formState struct {
	Key     string    `json:"k"`
	Nonce   string    `json:"n"`
	Round   int       `json:"r"`
	Expires time.Time `json:"e"`
}

// forms makes sure that an answer counts only if this process asked for it.
// The key dies with the process, as the list of used states does.
type forms struct {
	key func() []byte

	mu sync.Mutex
	// seen holds used states and shown forms, until they expire.
	seen map[seenKey]time.Time
}

type seenKey struct{ nonce, account, form string }

func newForms() *forms {
	return &forms{key: sync.OnceValue(func() []byte { return []byte(rand.Text()) }), seen: map[seenKey]time.Time{}}
}

// round is the part that forms play in one request.
type round struct {
	*forms
	request Request
	number  int
	// void says that the request carried an answer that counts for nothing.
	void bool
}

// person takes the request's answer, if it has a good one.
func (r *round) person() tool.Person {
	person := tool.Person{Local: r.request.Local, WaitUntil: r.request.WaitUntil}
	if answer := r.request.Answer; answer != nil {
		state, good := r.open(answer.State)
		if r.void = !good; good {
			person.Answered, person.Filled, r.number = state.Key, answer.Filled, state.Round
		}
	}
	if r.request.MayAsk && r.number < maxRounds {
		person.MayShow = func(form tool.Form) bool {
			return r.first(seenKey{account: r.request.Caller.Account, form: form.Key}) || !form.Once
		}
	}
	return person
}

func (r *round) seal(form tool.Form) *tool.Form {
	encoded, _ := json.Marshal(formState{form.Key, rand.Text(), r.number + 1, time.Now().Add(FormLife)}) // These types always encode.
	body := base64.RawURLEncoding.EncodeToString(encoded)
	form.State = body + "." + r.signature(body)
	return &form
}

func (r *round) open(sealed string) (state formState, good bool) {
	body, signature, _ := strings.Cut(sealed, ".")
	if !hmac.Equal([]byte(signature), []byte(r.signature(body))) {
		return state, false
	}
	encoded, err := base64.RawURLEncoding.DecodeString(body)
	good = err == nil && json.Unmarshal(encoded, &state) == nil && time.Now().Before(state.Expires)
	return state, good && r.first(seenKey{nonce: state.Nonce})
}

// signature binds a state to the caller, the tool and the arguments, which a
// client may send again in another order.
func (r *round) signature(body string) string {
	var arguments any
	_ = json.Unmarshal(r.request.Arguments, &arguments) // They were checked, or are absent.
	mac := hmac.New(sha256.New, r.key())
	_ = json.NewEncoder(mac).Encode([]any{body, r.request.Caller, r.request.Local, r.request.Tool, arguments}) // A hash takes all.
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// first reports whether key is new, and remembers it.
func (f *forms) first(key seenKey) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if f.seen[key].After(now) {
		return false
	}
	maps.DeleteFunc(f.seen, func(_ seenKey, expires time.Time) bool { return expires.Before(now) })
	f.seen[key] = now.Add(FormLife)
	return true
}

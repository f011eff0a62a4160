package telemetry

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"gangway/internal/charset"
	"gangway/internal/secret"
	"gangway/internal/secret/mask"
)

const (
	maxName = 64
	// shapeReach is how far past a cut the end of something that looks like a secret is looked for.
	shapeReach = 2 << 10
)

// Masker hides the secrets of one machine: its registered resources, the
// secret variables of this process, and whatever looks like a secret.
type Masker struct {
	resources secret.Store

	mu    sync.Mutex
	stamp string
	known *known
}

// NewMasker returns a Masker, which reads the resources on first use, and again when they change.
func NewMasker(stateDir string) *Masker { return &Masker{resources: secret.New(stateDir)} }

// Text masks a whole text.
func (m *Masker) Text(text string) string { return mask.Shapes(m.current().set.Text(text)) }

// known is some secret values. It never changes.
type known struct {
	set *mask.Set
	// reach is the length of the longest value, in its longest encoding.
	reach int
}

func newKnown(secrets []mask.Secret) *known {
	k := &known{}
	if len(secrets) > 0 {
		k.set = mask.NewSet(secrets...)
	}
	for _, s := range secrets {
		k.reach = max(k.reach, 3*len(s.Value))
	}
	return k
}

func (m *Masker) current() *known {
	stamp := m.resources.Stamp()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil || stamp != m.stamp {
		m.known, m.stamp = newKnown(slices.Concat(m.resources.Secrets(), mask.InEnvironment(os.Environ()))), stamp
	}
	return m.known
}

// name masks and cuts what ought to be a name, but which a caller chose.
func (k *known) name(text string) string {
	if text == "" {
		return ""
	}
	return charset.Head(mask.Shapes(k.set.Text(charset.Head(text, maxName+shapeReach+k.reach))), maxName)
}

// Lines returns a writer for a log, which must write whole lines.
func (m *Masker) Lines(sink io.Writer) io.Writer { return maskedLines{m, sink} }

type maskedLines struct {
	masker *Masker
	sink   io.Writer
}

func (l maskedLines) Write(line []byte) (int, error) {
	// What looks like the start of a key is masked to the end of the text, which must not take the line's end.
	_, err := io.WriteString(l.sink, l.masker.Text(strings.TrimSuffix(string(line), "\n"))+"\n")
	return len(line), err
}

package confine

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"gangway/internal/git"
)

// Lookout is a survey, and a watch that began before that was checked. A server
// hands it to one spare after another, for as long as no folder changes. So
// none of them has to look at each folder, or to watch it anew.
type Lookout struct {
	policy *Policy
	watch  *watch
	// findings is the survey as a spare reads it. The stored one will not do: any job may replace that with an older.
	findings *os.File
	indexes  map[string]index
}

// Lookout returns nil where the folders cannot be watched, or keep changing.
func (p *Policy) Lookout() *Lookout {
	if p == nil {
		return nil
	}
	s, err := p.loadSurvey()
	if err != nil {
		return nil
	}
	s.startWatch(git.New(p.Workspaces))
	if s.store(); s.watch == nil {
		return nil
	}
	findings, err := s.watch.bequeath(stored{s.Folders, s.Indexes})
	if err != nil {
		s.watch.close()
		return nil
	}
	return &Lookout{p, s.watch, findings, s.Indexes}
}

// Serves reports whether the lookout is of use to the jobs of a policy.
func (l *Lookout) Serves(p *Policy) bool {
	return l != nil && reflect.DeepEqual(l.policy, p) && l.watch.quiet()
}

// Current reports whether it would save them all that a new one would.
func (l *Lookout) Current(p *Policy) bool {
	if !l.Serves(p) {
		return false
	}
	for _, known := range l.indexes {
		if known.Stamp != stampOf(filepath.Join(known.GitDir, "index")) {
			return false
		}
	}
	return true
}

// Files are for a spare to inherit, as its descriptors 3 and 4.
func (l *Lookout) Files() []*os.File { return []*os.File{l.watch.events, l.findings} }

// Close leaves the watch to the spares that have it. It takes the kernel some milliseconds.
func (l *Lookout) Close() {
	if l != nil {
		l.watch.close()
		_ = l.findings.Close() // It is in memory.
	}
}

// inheritSurvey is the far end of [Lookout.Files].
func (p *Policy) inheritSurvey() (*survey, error) {
	w, kept := inheritWatch()
	s, err := p.surveyOf(kept)
	if err != nil {
		w.close()
		return nil, err
	}
	s.watch = w
	return s, nil
}

// startWatch spares later updates their look at each folder, if it can.
func (s *survey) startWatch(client *git.Client) {
	// The stored folders are nearly always right. If not, the second try has the new ones.
	for range 2 {
		watched := s.paths()
		w := newWatch(watched)
		if w == nil {
			return
		}
		// After the watch has begun, so that no change falls between the two.
		if s.update(client); slices.Equal(watched, s.paths()) {
			s.watch = w
			return
		}
		w.close()
	}
}

func (s *survey) paths() []string {
	paths := make([]string, len(s.Folders))
	for i, f := range s.Folders {
		paths[i] = f.Path
	}
	return paths
}

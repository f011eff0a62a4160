package confine

import (
	"reflect"
	"slices"
	"time"

	"gangway/internal/git"
)

// watchedFor is how long a job keeps its watches. A longer one would not notice what they save.
const watchedFor = 2 * time.Second

// Prepare does ahead what the first step of the tree called name will need. It
// decides nothing: [Guard.Start] works everything out again, and uses what still holds.
func (g *Guard) Prepare(name string) {
	if g == nil {
		return
	}
	var err error
	if g.survey, err = g.policy.loadSurvey(); err != nil {
		return
	}
	g.survey.startWatch(g.git)
	g.survey.store()
	if layout := g.layout(g.takeBaseline()); layout.Mounts() <= maxMounts {
		g.prebuilt = g.policy.Backend.Prebuild(layout, name)
	}
}

// For returns the guard of a job that has now come: g if it was prepared for that very policy.
func (g *Guard) For(p *Policy, dir string) *Guard {
	if g == nil || !reflect.DeepEqual(g.policy, p) {
		g.Close()
		return p.Guard(dir)
	}
	if g.survey != nil {
		time.AfterFunc(watchedFor, g.survey.watch.close)
	}
	return g
}

// Close gives up what was prepared, once no step runs.
func (g *Guard) Close() {
	if g == nil {
		return
	}
	if g.prebuilt.Close(); g.survey != nil {
		g.survey.watch.close()
	}
	g.policy.removeScratch()
}

// startWatch updates the survey, and if it can, spares later updates their look at each folder.
func (s *survey) startWatch(client *git.Client) {
	// The stored folders are nearly always right. If not, the second try has the new ones.
	for range 2 {
		watched := s.paths()
		w := newWatch(watched)
		// After the watch has begun, so that no change falls between the two.
		if s.update(client); w != nil && slices.Equal(watched, s.paths()) {
			s.watch = w
			return
		}
		if w.close(); slices.Equal(watched, s.paths()) {
			return
		}
	}
}

func (s *survey) paths() []string {
	paths := make([]string, len(s.Folders))
	for i, f := range s.Folders {
		paths[i] = f.Path
	}
	return paths
}

func (s *survey) dropWatch() {
	if s.watch != nil {
		go s.watch.close()
		s.watch = nil
	}
}

package confine

import (
	"bufio"
	"encoding/gob"
	"errors"
	"os"
	"reflect"
	"time"

	"gangway/internal/platform/sandbox"
)

const (
	// watchedFor is how long a job keeps its watches. A longer one would not notice what they save.
	watchedFor = 2 * time.Second
	// previewLife is far more than a server takes to accept a job, unless it has to wait.
	previewLife = 25 * time.Millisecond
)

// Prepare builds ahead the sandbox that the tree called name is likely to need. With watched, this process
// has inherited a [Lookout]'s files. It decides nothing: the job's sandbox is worked out afresh.
//
// It goes by an earlier survey alone. A command may be running, and a mount
// point that bwrap made for one of its passing files would get in its way.
func (g *Guard) Prepare(name string, watched bool) {
	if g == nil {
		return
	}
	var err error
	if watched {
		g.survey, err = g.policy.inheritSurvey()
	} else {
		g.survey, err = g.policy.loadSurvey()
	}
	if err != nil || len(g.survey.Folders) == 0 {
		return
	}
	if layout := g.layout(g.takeBaseline()); layout.Mounts() <= maxMounts {
		g.prebuilt = g.policy.Backend.Prebuild(layout, name)
	}
}

// Rehearse pays what the job would pay for doing things for the first time.
func (g *Guard) Rehearse() {
	if g == nil {
		return
	}
	g.prebuilt.Rehearse()
	if p, err := g.plan(""); err == nil {
		_ = g.savePreview(p.before) // Only the side effects count.
	}
}

// Preview works out the first step's sandbox while the server is still accepting
// the job. It must begin after the call for that job has come.
func (g *Guard) Preview() {
	if g == nil {
		return
	}
	g.previewed = nil
	g.prebuilt.Check(g.policy.Backend, func() *sandbox.Layout {
		p, err := g.plan("")
		if err != nil || g.savePreview(p.before) != nil {
			return nil // The start meets the error again.
		}
		p.made, g.previewed = time.Now(), p
		return &p.layout
	})
}

// previewFile is not the baseline's own, because nothing is to be swept unless a step starts.
func (g *Guard) previewFile() string { return g.baselineFile() + ".next" }

// savePreview writes over an earlier one, of which no reader sees the rest. To cut or replace a file makes ext4 flush it.
func (g *Guard) savePreview(before baseline) error {
	file, err := os.OpenFile(g.previewFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return errors.Join(gob.NewEncoder(buffered).Encode(before), buffered.Flush(), file.Close())
}

// takePreview puts the previewed plan in force, unless there is reason to look again.
func (g *Guard) takePreview(private string) *plan {
	p := g.previewed
	if g.previewed = nil; p == nil {
		return nil
	}
	// The clock of the wall goes on while the machine sleeps.
	age := max(time.Since(p.made), time.Since(p.made.Round(0)))
	if age > previewLife || g.survey.watch.stirred() || exists(private) || os.Rename(g.previewFile(), g.baselineFile()) != nil {
		return nil
	}
	return p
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

func (s *survey) dropWatch() {
	if s.watch != nil {
		go s.watch.close()
		s.watch, s.regular = nil, nil
	}
}

package job

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"

	"gangway/internal/confine"
	"gangway/internal/ident"
	"gangway/internal/platform/proc"
)

// A spare is a supervisor that was started before its job. It has a job id and
// a spool with no manifest, and prepares for the policy of the last
// command. The next command takes that id, and is then accepted like any other.

const (
	// hurriedGap is about what a spare takes to get ready. After a shorter gap between
	// commands, the next spare starts beside the command, though that slows both.
	hurriedGap = 40 * time.Millisecond
	// A lookout is renewed after these pauses at the earliest: while commands come in a hurry, and where none could be had.
	hurriedLookoutPause = time.Second
	failedLookoutPause  = time.Minute
	// maxAnnouncements keeps refused calls from filling the pipe of a spare that does not read.
	maxAnnouncements = 256
	// spareLife is how long an unused spare stays.
	spareLife = 2 * time.Minute
	// sparePatience bounds a closing server's wait for its spare to go.
	sparePatience = 2 * time.Second
)

type spare struct {
	*proc.Detached
	spool spool
	// binary is the file that it was started from.
	binary fs.FileInfo
	// kin says that it is the server's own program. Any other is sent only what every release understands.
	kin           bool
	announcements int
	// manifest is for the server to fill.
	manifest *blank
}

// spares holds a server's one spare.
type spares struct {
	mu      sync.Mutex
	enabled bool
	ready   *spare
	// lastEnd is when the latest command ended.
	lastEnd time.Time
	lookout *confine.Lookout
	// looking is set while a lookout is made. lookedAt and lookFailed tell of the last try.
	looking, lookFailed bool
	lookedAt            time.Time
	// timer ends the spare and the lookout.
	timer *time.Timer
	// chores are what a closing server waits for.
	chores sync.WaitGroup
}

// KeepSpare is for a server: from its first command on, it keeps a supervisor ready for the next.
func (e *Engine) KeepSpare() {
	e.spares.mu.Lock()
	defer e.spares.mu.Unlock()
	e.spares.enabled = runtime.GOOS == "linux"
}

// Announce says that a call for a command has come. The spare checks its sandbox while that is accepted.
func (e *Engine) Announce() {
	s := &e.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready == nil {
		return
	}
	if s.ready.announcements++; s.ready.announcements > maxAnnouncements || s.ready.tell(handover{Coming: true}) != nil {
		s.dismissReady()
	}
}

// tell gives a spare news that lets it work ahead.
func (s *spare) tell(news handover) error {
	if !s.kin {
		return nil
	}
	return json.NewEncoder(s.Input).Encode(news)
}

// hurried reports whether a command that comes now follows closely on another.
func (s *spares) hurried() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastEnd) < hurriedGap
}

func (s *spares) noteEnd() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastEnd = time.Now()
}

// renewLookout is for when a command has ended, and may have changed the folders.
func (s *spares) renewLookout(policy *confine.Policy, hurried bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	since := time.Since(s.lookedAt)
	tooSoon := hurried && since < hurriedLookoutPause || s.lookFailed && since < failedLookoutPause
	if !s.enabled || policy == nil || s.looking || tooSoon || s.lookout.Current(policy) {
		return
	}
	s.dropLookout()
	s.looking = true
	s.chores.Add(1)
	defer s.chores.Done()
	s.mu.Unlock()
	lookout := policy.Lookout()
	s.mu.Lock()
	if s.lookout, s.looking, s.lookFailed, s.lookedAt = lookout, false, lookout == nil, time.Now(); !s.enabled {
		s.dropLookout()
	}
}

// dropLookout needs the lock.
func (s *spares) dropLookout() {
	go s.lookout.Close()
	s.lookout = nil
}

// expect starts a spare for a command of this policy, unless there is one.
func (e *Engine) expect(policy *confine.Policy) {
	s := &e.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.enabled {
		return
	}
	if s.timer == nil {
		s.timer = time.AfterFunc(spareLife, s.rest)
	}
	if s.timer.Reset(spareLife); s.ready != nil {
		return
	}
	var err error
	if s.ready, err = e.startSpare(policy, s.lookout); err != nil {
		e.log.Debug("no spare supervisor was started", "error", err)
	}
}

// rest gives up all that was kept for the next command.
func (s *spares) rest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dismissReady()
	s.dropLookout()
}

func (e *Engine) startSpare(policy *confine.Policy, lookout *confine.Lookout) (_ *spare, err error) {
	next := &spare{spool: e.spool(ident.New(idPrefix))}
	// Before the start, so that an upgrade in between shows.
	if next.binary, err = os.Stat(e.executable); err != nil {
		return nil, err
	}
	own, err := os.Stat("/proc/self/exe")
	next.kin = err == nil && os.SameFile(own, next.binary)
	var inherited []*os.File
	if next.kin && lookout.Serves(policy) {
		inherited = lookout.Files()
	}
	if err := os.Mkdir(string(next.spool), 0o700); err != nil {
		return nil, err
	}
	lifeline, err := proc.NewLifeline(next.spool.path(lifelineName))
	if err == nil {
		defer lifeline.Close()
		next.Detached, err = e.detach(next.spool, lifeline, inherited...)
	}
	if err != nil {
		return nil, errors.Join(err, next.spool.remove())
	}
	next.manifest = next.spool.newBlank()
	// One that has died by now fails the test in takeSpare.
	_ = json.NewEncoder(next.Input).Encode(handover{Forecast: &forecast{Policy: policy, Watched: inherited != nil}})
	return next, nil
}

// takeSpare returns nil unless the spare is alive, and is the program that would be started now.
func (e *Engine) takeSpare() *spare {
	s := &e.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready == nil {
		return nil
	}
	taken := s.ready
	now, err := os.Stat(e.executable)
	current := err == nil && os.SameFile(now, taken.binary) && now.ModTime().Equal(taken.binary.ModTime()) && now.Mode() == taken.binary.Mode()
	if alive, _ := taken.spool.supervised(); !alive || !current {
		s.dismissReady()
		return nil
	}
	s.ready = nil
	return taken
}

func (s *spares) dismissReady() {
	if unused := s.ready; unused != nil {
		s.ready = nil
		s.chores.Go(unused.dismiss)
	}
}

// dismiss returns when a spare that got no job has gone.
func (s *spare) dismiss() {
	s.manifest.close()
	_ = s.Input.Close()
	_ = s.Wait()         // However it ended, it ran nothing.
	_ = s.spool.remove() // Retention sweeps up what this leaves.
}

func (s *spares) close() {
	s.mu.Lock()
	s.enabled = false
	if s.timer != nil {
		s.timer.Stop()
	}
	s.mu.Unlock()
	s.rest()
	gone := make(chan struct{})
	go func() {
		s.chores.Wait()
		close(gone)
	}()
	select {
	case <-gone:
	case <-time.After(sparePatience):
	}
}

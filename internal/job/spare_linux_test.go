package job

import (
	"os"
	"testing"
	"time"
)

func TestAnUnusedSpareGoes(t *testing.T) {
	e := newEngine(t)
	check(t, os.MkdirAll(e.dir, 0o700))
	e.KeepSpare()
	e.expect(nil)
	var started *spare
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		e.spares.mu.Lock()
		ready := e.spares.ready
		if ready != nil {
			started = ready
			e.spares.timer.Reset(0) // Its time is up.
		}
		e.spares.mu.Unlock()
		if ready == nil && started != nil {
			e.spares.chores.Wait()
			if _, err := os.Stat(string(started.spool)); err == nil {
				t.Fatal("its spool is still there")
			}
			return
		}
	}
	t.Fatal("no spare came and went")
}

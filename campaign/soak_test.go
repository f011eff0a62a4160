//go:build hosts && linux

package main

import (
	"os/exec"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestSoakDoesEveryChoreAndCanFail(t *testing.T) {
	t.Parallel()
	s, err := newSoak(t.TempDir(), options{seed: 1, profile: "agent", binary: harness.Binary(t)})
	harness.Check(t, err)
	t.Cleanup(s.close)
	harness.Check(t, s.connect(t.Context()))
	for i, work := range chores() {
		s.clients[i%len(s.clients)].do(t.Context(), work)
	}
	harness.Check(t, s.takeSample(t.Context()))
	for len(s.samples) < rounds {
		s.samples = append(s.samples, s.samples[0])
	}
	summary, err := s.audit()
	t.Log(summary)
	harness.Check(t, err)

	harness.Check(t, s.clients[0].repo.script("rm -r src"))
	s.clients[0].do(t.Context(), (*client).search)
	harness.Check(t, repository(s.state).script("for n in $(seq 20); do mkdir jobs/job_$n; : >stray$n; done"))
	for range 30 {
		stray := exec.Command("sleep", "600")
		stray.Dir = s.work
		harness.Check(t, stray.Start())
		t.Cleanup(func() { _, _ = stray.Process.Kill(), stray.Wait() })
	}
	s.samples = s.samples[:rounds*4/5]
	harness.Check(t, s.takeSample(t.Context()))
	last := s.samples[len(s.samples)-1]
	last["MiB of serve"] += 20
	last["descriptors of gateway"] += 20
	for len(s.samples) < rounds {
		s.samples = append(s.samples, last)
	}
	_, err = s.audit()
	for _, problem := range []string{"search_text: want", "kept job folders is", "grew: other files", "grew: processes", "grew: MiB of serve", "grew: descriptors of gateway"} {
		if err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%q went unnoticed: %v", problem, err)
		}
	}
}

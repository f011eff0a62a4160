//go:build hosts

package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/e2e/harness/cable"
)

// One sign-in has to last through all of these.
func TestFleetOutlastsFailures(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	var leader *node
	for _, failure := range []struct {
		name        string
		cause, mend func()
		// unseen says that no call may fail, or be left in doubt.
		unseen bool
	}{
		{name: "other-gateway-killed", cause: func() { f.killGateway(1) }, mend: func() { f.startGateway(1) }},
		{name: "links-gateway-killed", cause: func() { f.killGateway(0) }, mend: func() { f.startGateway(0) }},
		// The link has moved to gateway 1, which is on node 1.
		{name: "gateways-nats-killed", cause: func() { kill(f.nats.nodes[1].process) }, mend: func() { f.nats.start(f.nats.nodes[1]) }, unseen: true},
		{name: "nats-leader-killed", cause: func() { leader = f.nats.leader(); kill(leader.process) }, mend: func() { f.nats.start(leader) }, unseen: true},
		{name: "link-reset", cause: f.link.Reset, mend: func() {}},
		{name: "link-silent", cause: f.link.Freeze, mend: f.link.Resume},
	} {
		f.nats.leader()
		w := f.beginWork(failure.name)
		began := time.Now()
		failure.cause()
		w.awaitProgress()
		took := time.Since(began)
		failure.mend()
		tally := w.finish()
		t.Logf("%s: back at work after %v; %v", failure.name, took.Round(100*time.Millisecond), tally)
		if failure.unseen && tally[unknown] > 0 {
			t.Errorf("%s left calls in doubt", failure.name)
		}
		if t.Failed() {
			return
		}
	}
	f.outlastLossOfMajority()
}

func (f *fleet) outlastLossOfMajority() {
	lost := f.nats.except(f.nats.leader())
	for _, n := range lost {
		kill(n.process)
	}
	time.Sleep(1500 * time.Millisecond) // The gateways believe the leader for a second more.
	var requests sync.WaitGroup
	var statuses [2]int
	requests.Go(func() { statuses[0] = f.host.refresh(f.fronts[0]) })
	requests.Go(func() {
		statuses[1] = f.host.send(f.fronts[1], "write_file", harness.Args{"path": "refused", "content": "x"}).status
	})
	requests.Wait()
	if statuses != [2]int{http.StatusServiceUnavailable, http.StatusServiceUnavailable} {
		f.t.Errorf("without a store, a refresh and a call got %v", statuses)
	}
	f.awaitHealth(http.StatusServiceUnavailable)
	for _, n := range lost {
		f.nats.start(n)
	}
	harness.Eventually(f.t, "the sign-in is refreshed", func() bool { return f.host.refresh(f.fronts[1]) == http.StatusOK || f.t.Failed() })
	for _, front := range f.fronts {
		f.host.insist(front, "list_jobs", harness.Args{})
	}
	f.awaitHealth(http.StatusOK)
	if f.machine.Exists("refused") {
		f.t.Error("a call that got 503 ran")
	}
}

func (f *fleet) awaitHealth(want int) {
	for _, address := range f.addresses {
		harness.Eventually(f.t, fmt.Sprint("a load balancer is told ", want), func() bool {
			request, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, "http://"+address+"/healthz", nil)
			harness.Check(f.t, err)
			response, err := http.DefaultTransport.RoundTrip(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == want
		})
	}
}

// work is what goes on during a failure: a job, refreshes, and through each
// gateway a stream of mutations and one that is surely under way.
type work struct {
	*fleet
	name string
	job  harness.Args
	id   string

	running  sync.WaitGroup
	finished atomic.Bool
	// progress counts what has succeeded of each stream, and of the refreshes.
	progress [3]atomic.Int64

	mu sync.Mutex
	// lines has the last outcome of the mutation that appends each.
	lines map[string]outcome
	tally map[outcome]int
}

func (f *fleet) beginWork(name string) *work {
	w := &work{fleet: f, name: name, lines: map[string]outcome{"job": done}, tally: map[outcome]int{}}
	f.t.Cleanup(w.stop)
	f.machine.Write(name+".log", "")
	f.machine.Write(name+".ended", "")
	held := func(line string) string {
		return fmt.Sprintf("echo %s >> %s.held; echo before; until [ -e %[2]s.gate ]; do sleep 0.1; done; echo after; echo %[1]s >> %[2]s.ended", line, name)
	}
	w.job = harness.Args{"idempotency_key": name, "steps": []harness.Args{{"command": held("job")}}}
	w.id = f.host.insist(f.fronts[1], "start_job", w.job).JobID
	for i, front := range f.fronts {
		w.running.Go(func() {
			line := fmt.Sprint("command-", i)
			w.mutate(front, line, "run_command", harness.Args{"command": held(line)})
		})
		w.running.Go(func() {
			for n := 0; !w.finished.Load(); n++ {
				line := fmt.Sprintf("write-%d-%d", i, n)
				if w.mutate(front, line, "write_file", harness.Args{"path": name + ".log", "mode": "append", "content": line + "\n"}) == done {
					w.progress[i].Add(1)
				}
			}
		})
	}
	w.running.Go(func() {
		for n := 0; !w.finished.Load(); n++ {
			if f.host.refresh(f.fronts[n%2]) == http.StatusOK {
				w.progress[2].Add(1)
			}
			time.Sleep(400 * time.Millisecond)
		}
	})
	harness.Eventually(f.t, "the job and the commands run", func() bool {
		return f.t.Failed() || f.machine.Exists(name+".held") && strings.Count(f.machine.Read(name+".held"), "\n") >= 3
	})
	w.awaitProgress()
	return w
}

// mutate does what the errors tell a model: it sends a call again only if that is said to be safe.
func (w *work) mutate(via *cable.Cable, line, name string, arguments harness.Args) outcome {
	for {
		_, o := w.host.call(via, name, arguments)
		w.mu.Lock()
		w.lines[line] = o
		w.tally[o]++
		w.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		if o != refused || w.finished.Load() {
			return o
		}
	}
}

func (w *work) awaitProgress() {
	var before [3]int64
	for i := range before {
		before[i] = w.progress[i].Load()
	}
	// One more of each may have been under way.
	for i := range before {
		harness.Eventually(w.t, w.name+": calls and refreshes succeed", func() bool { return w.t.Failed() || w.progress[i].Load() >= before[i]+2 })
	}
}

func (w *work) stop() {
	w.finished.Store(true)
	w.machine.Write(w.name+".gate", "")
	w.running.Wait()
}

// finish checks the job, and each mutation against what its caller was told.
func (w *work) finish() map[outcome]int {
	if again := w.host.insist(w.fronts[0], "start_job", w.job); again.JobID != w.id || again.Status != "running" {
		w.t.Errorf("%s: job %s is now %+v", w.name, w.id, again)
	}
	w.stop()
	if job := w.host.insist(w.fronts[1], "read_job", harness.Args{"job_id": w.id}); job.Status != "succeeded" || job.Stdout != "before\nafter\n" {
		w.t.Errorf("%s: the job ended as %+v", w.name, job)
	}
	// A command whose reply was lost is a job too.
	harness.Eventually(w.t, w.name+": the job and both commands run to their end", func() bool {
		return w.t.Failed() || len(strings.Fields(w.machine.Read(w.name+".ended"))) == 3
	})
	runs := map[string]int{}
	for line := range strings.FieldsSeq(w.machine.Read(w.name+".log") + w.machine.Read(w.name+".held")) {
		runs[line]++
	}
	for line, o := range w.lines {
		if n := runs[line]; n > 1 || o == done && n == 0 || o == refused && n == 1 {
			w.t.Errorf("%s: %s was %s, and ran %d times", w.name, line, o, n)
		}
	}
	return w.tally
}

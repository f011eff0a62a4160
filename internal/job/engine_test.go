//go:build unix

package job

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/shell"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

// TestMain lets the test binary be its own supervisor, as the real one is.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != SupervisorCommand {
		os.Exit(m.Run())
	}
	if err := Supervise(context.Background(), os.Args[2], os.Stdin, os.Stdout, nil); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func newEngine(t *testing.T) *Engine {
	state := t.TempDir()
	ledger := store.New(state)
	e := New(state, ledger, Limits{Plans: 2, Commands: 2}, slog.New(slog.NewTextHandler(t.Output(), nil)))
	t.Cleanup(func() {
		e.Close()
		check(t, ledger.Close())
	})
	return e
}

func shellSteps(t *testing.T, commands ...string) (steps []Step) {
	for _, command := range commands {
		steps = append(steps, Step{Argv: []string{"/bin/sh", "-c", command}, Dir: t.TempDir(), TimeoutSeconds: 60, Env: os.Environ()})
	}
	return steps
}

func TestStepsRunInTurnUntilOneFailsAndNeverAgain(t *testing.T) {
	e := newEngine(t)
	request := Request{Authority: policy.Authority{Profile: policy.Full}, Steps: shellSteps(t, "echo one", "cat; exit 7", "echo three")}
	request.Steps[1].Stdin = []byte("two\n")
	j, _, err := e.Start(t.Context(), request)
	check(t, err)
	j, err = e.Wait(t.Context(), j)
	check(t, err)
	if err := Supervise(t.Context(), string(e.spool(j.ID)), strings.NewReader(`{"steps":[{},{},{}]}`), t.Output(), nil); err == nil {
		t.Error("a second supervisor took the job")
	}
	output, err := e.Output(j, Selection{Budget: 1000})
	if check(t, err); j.Status != Failed || *j.ExitCode != 7 || output.Stdout.Text != "one\ntwo\n" {
		t.Fatalf("%+v %+v", j, output)
	}
}

func TestServerThatDiesBeforeTheHandOver(t *testing.T) {
	e := newEngine(t)
	m, row := Request{Steps: shellSteps(t, "true")}.records(e.limits, ident.Span{})
	lifeline, err := e.spool(m.ID).create()
	check(t, e.spool(m.ID).writeManifest(m, nil))
	check(t, err)
	_, err = e.ledger.AddJob(t.Context(), row)
	check(t, err)
	if j, err := e.Get(t.Context(), m.ID); err != nil || j.Status != Running {
		t.Fatalf("%+v %v", j, err)
	}
	check(t, lifeline.Close())
	if j, err := e.Get(t.Context(), m.ID); err != nil || j.Status != Interrupted {
		t.Fatalf("%+v %v", j, err)
	}
}

func TestProbe(t *testing.T) {
	e := newEngine(t)
	authority := policy.Authority{Account: policy.LocalAccount, Profile: policy.Full}
	check(t, e.Probe(t.Context(), authority, shell.New(t.TempDir(), nil), shell.Bash))
	if jobs, _, err := e.List(t.Context(), Query{Limit: 1}); err != nil || len(jobs) > 0 {
		t.Fatalf("the probe left %+v, %v", jobs, err)
	}
	broken := t.TempDir()
	check(t, os.WriteFile(broken+"/bash", []byte("#!/bin/sh\n"), 0o755))
	t.Setenv("PATH", broken)
	if e.Probe(t.Context(), authority, shell.New(t.TempDir(), nil), shell.Bash) == nil {
		t.Fatal("a shell that prints nothing passed")
	}
}

// A command's reply goes ahead of its record, which the probe must not pull the job from under.
func TestProbesAreRecordedBeforeTheyAreForgotten(t *testing.T) {
	const probes = 20
	e := newEngine(t)
	e.Recorder = telemetry.New(telemetry.Options{StateDir: filepath.Dir(e.dir), Ledger: e.ledger, Log: e.log})
	defer e.Recorder.Close()
	authority, shells := policy.Authority{Account: policy.LocalAccount, Profile: policy.Full}, shell.New(t.TempDir(), nil)
	for range probes {
		check(t, e.Probe(t.Context(), authority, shells, shell.Bash))
	}
	check(t, e.Recorder.Flush(t.Context()))
	ends, err := e.ledger.Events(t.Context(), store.EventFilter{Type: "job.finished", Status: string(Failed)})
	if check(t, err); len(ends) != probes {
		t.Errorf("%d of %d probes have their end on record", len(ends), probes)
	}
}

func TestBacklogIsBounded(t *testing.T) {
	e := newEngine(t)
	marked := 0
	for _, plan := range []bool{true, false} {
		request := Request{Authority: policy.Authority{Profile: policy.Full}, Steps: shellSteps(t, "true"), Plan: plan}
		m, _ := request.records(e.limits, ident.Span{})
		check(t, e.checkRoom(t.Context(), m))
		for limit := marked + 256; marked < limit; marked++ {
			check(t, e.spool(ident.New(idPrefix)).markLive())
		}
		if _, _, err := e.Start(t.Context(), request); !fault.Is(err, fault.LimitExceeded) {
			t.Fatalf("with %d jobs: %v", marked, err)
		}
	}
}

func TestTheLedgerCatchesUpWithAReplyBeforeTheEngineCloses(t *testing.T) {
	state := t.TempDir()
	ledger := store.New(state)
	defer func() { check(t, ledger.Close()) }()
	e := New(state, ledger, Limits{Commands: 2}, slog.New(slog.NewTextHandler(t.Output(), nil)))
	j, _, err := e.Start(t.Context(), Request{Authority: policy.Authority{Profile: policy.Full}, Steps: shellSteps(t, "sleep 0.05; exit 7")})
	check(t, err)
	j, err = e.Wait(t.Context(), j)
	check(t, err)
	// What a caller is given is in the spool by then, for whoever looks after a crash.
	if stored, err := e.spool(j.ID).outcome(); err != nil || stored.Status != Failed || j.Status != Failed {
		t.Fatalf("the reply says %s, and the spool %s: %v", j.Status, stored.Status, err)
	}
	e.MarkDelivered(t.Context(), j)
	e.Close()
	if row, err := ledger.Job(t.Context(), j.ID); err != nil || row.Status != string(Failed) || !row.Delivered {
		t.Fatalf("%+v: %v", row, err)
	}
}

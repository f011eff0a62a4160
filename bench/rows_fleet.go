//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
)

const (
	fleetSize = 1000
	// idleSpell spans several of a link's heartbeats.
	idleSpell = 20 * time.Second
)

func measureFleet(l *lab) ([]row, error) {
	machines, err := l.newMachines()
	if err != nil {
		return nil, err
	}
	defer machines.stop()
	small, err := l.fleet(machines, 1)
	if err != nil {
		return nil, err
	}
	large, err := l.fleet(machines, fleetSize)
	if err != nil {
		return nil, err
	}
	joining := sample{value: milliseconds(large.cpuTime()) / fleetSize}
	// Every link carries a call before the idle spell and after it.
	if _, err := large.readAll(); err != nil {
		return nil, err
	}
	cpuBefore := large.cpuTime()
	time.Sleep(idleSpell)
	idle := sample{value: milliseconds(large.cpuTime()-cpuBefore) / idleSpell.Seconds()}
	relaying, err := large.readAll()
	if err != nil {
		return nil, err
	}
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", large.processes[0].cmd.Process.Pid))
	if err != nil {
		return nil, err
	}
	call := row{work: fmt.Sprintf("Read 1 KiB on one of %d machines", fleetSize), peer: "Gangway, with one", unit: ms, limit: 1.5}
	if err := call.compare(100*l.rounds, large.readNext, small.readNext); err != nil {
		return nil, err
	}
	peak, err := large.processes[0].memory("VmHWM")
	return []row{
		call,
		{work: fmt.Sprintf("Peak memory of a gateway with %d machines", fleetSize), unit: mib, limit: 500, ours: []sample{peak}},
		{work: "Its open files", unit: "files", ours: []sample{{value: float64(len(descriptors))}}},
		{work: "Its CPU time per second while all are idle", unit: ms, ours: []sample{idle}},
		{work: "Its CPU time per call", unit: ms, ours: []sample{relaying}},
		{work: "Its CPU time to enrol and link a machine", unit: ms, ours: []sample{joining}},
	}, err
}

// fleet is a gateway whose machines are online, and a client of it.
type fleet struct {
	front
	client     caller
	size, turn int
	path, text string
}

func (l *lab) fleet(m *machines, size int) (f *fleet, err error) {
	f = &fleet{size: size}
	if f.path, f.text, err = l.smallFile(); err != nil {
		return nil, err
	}
	if f.front, err = l.front("gateway"); err != nil {
		return nil, err
	}
	return f, m.join(f.front, size)
}

// readNext calls the machines in turn.
func (f *fleet) readNext() (_ sample, err error) {
	// A connection that was opened earlier might have been closed as idle.
	if f.client == nil {
		if f.client, err = f.dial(currentRevision); err != nil {
			return sample{}, err
		}
	}
	f.turn++
	return f.client.expect("read_file", object{"machine": machineName(f.turn % f.size), "path": f.path}, f.text)
}

// readAll gives the gateway's CPU time per call, with what it does between them.
func (f *fleet) readAll() (sample, error) {
	before := f.cpuTime()
	for range f.size {
		if _, err := f.readNext(); err != nil {
			return sample{}, err
		}
	}
	return sample{value: milliseconds(f.cpuTime()-before) / float64(f.size)}, nil
}

func machineName(number int) string { return fmt.Sprintf("m%04d", number) }

// machines are the code of `gangway connect`, many times in this process. Each
// has its own credential, state and socket, and all share one set of tools.
type machines struct {
	app     *app.App
	scratch string
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (l *lab) newMachines() (*machines, error) {
	empty := filepath.Join(l.scratch, "empty.toml")
	if err := os.WriteFile(empty, nil, 0o644); err != nil {
		return nil, err
	}
	settings, err := config.Load(config.Flags{Workspaces: []string{l.files}, StateDir: filepath.Join(l.scratch, "machines"), Config: empty})
	if err != nil {
		return nil, err
	}
	m := &machines{scratch: l.scratch}
	if m.app, err = app.New(settings, io.Discard); err != nil {
		return nil, err
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m, nil
}

func (m *machines) join(g front, count int) error {
	address, err := link.ParseGateway(g.origin, false)
	if err != nil {
		return err
	}
	for number := range count {
		token, err := g.admin("machine", "add", machineName(number))
		if err != nil {
			return err
		}
		client := &link.Client{
			Machine:  link.Machine{Backend: mcpserver.Local(m.app.Dispatcher), Version: app.Version(), Profile: m.app.Settings.Profile},
			Gateways: []*url.URL{address}, JoinToken: token, StateDir: filepath.Join(m.scratch, "links", address.Port(), machineName(number)),
			Revoke: func(context.Context, policy.Revocation) error { return nil }, Log: slog.New(slog.DiscardHandler),
		}
		m.running.Go(func() {
			if err := client.Run(m.ctx); err != nil {
				fmt.Fprintln(os.Stderr, "bench:", err)
			}
		})
	}
	return g.awaitOnline(count)
}

func (m *machines) stop() {
	m.cancel()
	m.running.Wait()
	m.app.Close()
}

func (g front) awaitOnline(count int) error {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(200 * time.Millisecond) {
		if listing, err := g.admin("machine", "list", "--json"); err != nil || strings.Count(listing, `"state":"online"`) == count {
			return err
		}
	}
	return fmt.Errorf("%d machines did not come online", count)
}

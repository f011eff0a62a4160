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
	path, text, err := l.smallFile()
	if err != nil {
		return nil, err
	}
	large, err := l.gateway("large")
	if err != nil {
		return nil, err
	}
	small, err := l.gateway("small")
	if err != nil {
		return nil, err
	}
	machines, err := l.newMachines()
	if err != nil {
		return nil, err
	}
	defer machines.stop()
	if err := machines.join(small, 1); err != nil {
		return nil, err
	}
	cpuBefore := large.cpuTime()
	if err := machines.join(large, fleetSize); err != nil {
		return nil, err
	}
	joining := milliseconds(large.cpuTime()-cpuBefore) / fleetSize
	read := func(g *gateway, machine int) (sample, error) {
		return g.expect("read_file", object{"machine": machineName(machine), "path": path}, text)
	}
	// Every link carries a call before the idle spell and after it.
	readAll := func() error {
		for machine := range fleetSize {
			if _, err := read(large, machine); err != nil {
				return err
			}
		}
		return nil
	}
	if err := readAll(); err != nil {
		return nil, err
	}
	cpuBefore = large.cpuTime()
	time.Sleep(idleSpell)
	idle := milliseconds(large.cpuTime()-cpuBefore) / idleSpell.Seconds()
	if err := readAll(); err != nil {
		return nil, err
	}

	call, turn := row{work: fmt.Sprintf("Read 1 KiB on one of %d machines", fleetSize), peer: "Gangway, with one", unit: ms, limit: 1.5}, 0
	err = call.compare(10*l.rounds, func() (sample, error) { turn++; return read(large, turn%fleetSize) }, func() (sample, error) { return read(small, 0) })
	if err != nil {
		return nil, err
	}
	rows := []row{
		call,
		{work: "The gateway's CPU time to enrol and link one", unit: ms, ours: []sample{{value: joining}}},
		{work: "Its CPU time per second while all are idle", unit: ms, ours: []sample{{value: idle}}},
		{work: fmt.Sprintf("Its peak memory with %d machines", fleetSize), unit: mib, limit: 500},
		{work: "Its peak memory with one", unit: mib},
	}
	for i, g := range []*gateway{large, small} {
		peak, err := g.memory("VmHWM")
		if err != nil {
			return nil, err
		}
		rows[len(rows)-2+i].ours = []sample{peak}
	}
	return rows, nil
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

func (m *machines) join(g *gateway, count int) error {
	address, err := link.ParseGateway(g.url, false)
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

func (g *gateway) awaitOnline(count int) error {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(200 * time.Millisecond) {
		if listing, err := g.admin("machine", "list", "--json"); err != nil || strings.Count(listing, `"state":"online"`) == count {
			return err
		}
	}
	return fmt.Errorf("%d machines did not come online", count)
}

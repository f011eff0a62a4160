//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/store"
)

const (
	shortTrail = 10_000
	longTrail  = 1_000_000
	// newestPath is in the arguments of the newest call alone.
	newestPath = "src/file-0.go"
)

// dashboard is a running `gangway dashboard`.
type dashboard struct {
	*process
	root, token string
}

func measureDashboard(l *lab) ([]row, error) {
	long, longErr := l.dashboard(longTrail)
	short, shortErr := l.dashboard(shortTrail)
	if err := errors.Join(longErr, shortErr); err != nil {
		return nil, err
	}
	first := row{work: "The dashboard's first page, with 1,000,000 events", peer: "Gangway, with 10,000", unit: ms, limit: 2}
	if err := first.compare(10*l.rounds, long.opening("", newestPath), short.opening("", newestPath)); err != nil {
		return nil, err
	}
	for _, path := range []string{"calls", "calls?status=failed", "calls?tool=git_status", "events?q=nowhere", "events?type=job", "jobs", "tasks", "changes"} {
		if _, err := long.opening(path, "</html>")(); err != nil {
			return nil, err
		}
	}
	peak, err := long.memory("VmHWM")
	return []row{first, {work: "Its peak memory, after every list and a search", unit: mib, limit: 100, ours: []sample{peak}}}, err
}

func (l *lab) dashboard(events int) (dashboard, error) {
	state := filepath.Join(l.scratch, fmt.Sprint("dashboard-", events))
	if err := recordCalls(state, l.files, events); err != nil {
		return dashboard{}, err
	}
	p, address, err := l.daemon(l.command(l.files, filepath.Join(l.cache, "gangway"), "dashboard", "--state-dir", state), `(http\S+)\n`)
	root, token, _ := strings.Cut(address, "?token=")
	return dashboard{p, root, token}, err
}

// recordCalls spreads calls over the last 30 days, of which one in twenty failed.
func recordCalls(state, workspace string, count int) error {
	ledger, now := store.New(state), time.Now()
	defer ledger.Close()
	tools := []string{"read_file", "search_text", "edit_file", "list_files", "git_status"}
	var batch []store.Event
	for age := count - 1; age >= 0; age-- {
		e := store.Event{
			ID: ident.New("evt"), Time: now.Add(-time.Duration(age) * (30 * 24 * time.Hour / time.Duration(count))), Duration: time.Millisecond,
			Type: store.ToolCompleted, Status: string(store.CallSucceeded), Severity: store.Info, Source: "stdio", Tool: tools[age%len(tools)],
			Span: ident.Span{}.Run(ident.New("call")), Authority: policy.Authority{Account: policy.LocalAccount, Profile: policy.Agent, Workspace: workspace},
			Data: fmt.Appendf(nil, `{"arguments":{"path":"src/file-%d.go"},"reply_bytes":1024}`, age),
		}
		if age%20 == 1 {
			e.Type, e.Status = store.ToolFailed, string(store.CallFailed)
		}
		if batch = append(batch, e); len(batch) == 50_000 || age == 0 {
			if err := ledger.AppendEvents(context.Background(), batch...); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}

// opening times a page, which must show some text.
func (d dashboard) opening(path, text string) trial {
	return func() (sample, error) {
		request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, d.root+path, nil)
		if err != nil {
			return sample{}, err
		}
		request.Header.Set("Authorization", "Bearer "+d.token)
		cpuBefore, began := d.cpuTime(), time.Now()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return sample{}, err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		took := sample{value: milliseconds(time.Since(began)), cpu: milliseconds(d.cpuTime() - cpuBefore)}
		if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(page), text)) {
			err = fmt.Errorf("the page %q gave %s, or lacks %q", path, response.Status, text)
		}
		return took, err
	}
}

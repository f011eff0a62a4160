// Package health tries out each part of Gangway for real. `gangway doctor` and
// diagnose_runtime share its one list of probes.
package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/shell"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

// patience is longer than the ledger waits for a lock, and shorter than a host waits.
const patience = 30 * time.Second

// Status is the outcome of a check.
type Status string

// Only Fail makes a machine unhealthy. Warn is for what is optional.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding. Only Local may hold a host path.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
	// Local is for the owner at the terminal: a path, or the cause of a failure.
	Local string `json:"local,omitempty"`
}

// Report is every finding.
type Report struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// NewReport sums up checks.
func NewReport(checks ...Check) Report {
	return Report{OK: !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Fail }), Checks: checks}
}

// Machine is what the probes try out.
type Machine struct {
	Settings   *config.Settings
	Workspaces *workspace.Set
	Ledger     *store.Ledger
	Git        *git.Client
	Jobs       *job.Engine
	Shells     *shell.Set
	// ConfigError is why Settings are the defaults instead of the file's.
	ConfigError error
}

// examination is one run of the probes.
type examination struct {
	Machine
	caller policy.Caller
	// terminal says that the owner runs it, and not a tool's caller.
	terminal bool
}

type probe struct {
	name string
	// needs is the weakest profile of a tool's caller that may run it.
	needs policy.Profile
	run   func(examination, context.Context) []Check
}

func probes() []probe {
	return []probe{
		{"config", policy.Review, examination.config},
		{"state", policy.Review, examination.state},
		{"ledger", policy.Review, examination.ledger},
		{"workspace", policy.Review, examination.workspaces},
		{"files", policy.Review, examination.files},
		{"git", policy.Review, examination.git},
		{"process", policy.Agent, examination.process},
		{"shell", policy.Agent, examination.shells},
		{"sandbox", policy.Agent, examination.sandbox},
		{"command", policy.Agent, examination.commands},
		{"worker", policy.Agent, examination.workers},
		{"plugin", policy.Full, examination.plugins},
		{"key", policy.Full, examination.keys},
		{"resource", policy.Full, examination.resources},
		{"browser", policy.Full, examination.browser},
		{"host", policy.Full, examination.hosts},
	}
}

// Doctor runs every probe for the owner.
func (m Machine) Doctor(ctx context.Context) Report {
	owner := policy.Caller{Account: policy.LocalAccount, Profile: m.Settings.Profile}
	return examination{Machine: m, caller: owner, terminal: true}.run(ctx, probes())
}

// Diagnose runs the probes that a caller may, writes in no workspace, and shows no host path.
func (m Machine) Diagnose(ctx context.Context, caller policy.Caller) Report {
	allowed := slices.DeleteFunc(probes(), func(p probe) bool { return !caller.Profile.Includes(p.needs) })
	report := examination{Machine: m, caller: caller}.run(ctx, allowed)
	for i := range report.Checks {
		report.Checks[i].Local = ""
	}
	return report
}

func (e examination) run(ctx context.Context, probes []probe) Report {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found := make([][]Check, len(probes))
	var running sync.WaitGroup
	for i, p := range probes {
		running.Go(func() {
			found[i] = e.attempt(ctx, p)
			for j, check := range found[i] {
				if found[i][j].Name = p.name; check.Name != "" {
					found[i][j].Name += ":" + check.Name
				}
			}
		})
	}
	running.Wait()
	return NewReport(slices.Concat(found...)...)
}

// attempt survives a probe that panics, or hangs on a dead network drive.
func (e examination) attempt(ctx context.Context, p probe) []Check {
	done := make(chan []Check, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				done <- []Check{{Status: Fail, Detail: "The probe crashed.", Remedy: "Report this as a bug in Gangway.", Local: fmt.Sprint(value)}}
			}
		}()
		done <- p.run(e, ctx)
	}()
	select {
	case checks := <-done:
		return checks
	case <-ctx.Done():
		return []Check{{Status: Fail, Detail: "The probe did not finish.", Remedy: "Look for a stalled disk or network drive, or an overloaded machine."}}
	}
}

// failed explains err in its own words if it is coded. remedy, unless empty,
// replaces its hint.
func failed(err error, subject, remedy string) Check {
	coded := fault.FromOS(err, subject)
	check := Check{Status: Fail, Detail: coded.Message, Remedy: cmp.Or(remedy, coded.Hint)}
	if coded.Details.Reason == "disk_full" {
		check.Remedy = "Free some space on that disk."
	}
	if cause := errors.Unwrap(coded); cause != nil {
		check.Local = cause.Error()
	}
	return check
}

// forToolset softens a failure of something that no caller here can use.
func (e examination) forToolset(toolset string, needs policy.Profile, check Check) []Check {
	if check.Status == Fail && (!slices.Contains(e.Settings.Toolsets, toolset) || !e.Settings.Profile.Includes(needs)) {
		check.Status = Warn
	}
	return []Check{check}
}

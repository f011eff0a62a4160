package daemon

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/filelock"
)

// Installed is the private folder of a service. The manager's entry names only
// this, so arguments pass no quoting, and secrets stay out of the process list.
type Installed string

// Definition is what a service runs.
type Definition struct {
	Version int `json:"version"`
	// Args begin with serve, gateway or connect.
	Args   []string `json:"args"`
	Dir    string   `json:"dir"`
	Env    []string `json:"env"`
	System bool     `json:"system,omitempty"`
}

// Report is what the service last said of itself.
type Report struct {
	Version int          `json:"version"`
	PID     int          `json:"pid"`
	Since   time.Time    `json:"since"`
	Ready   bool         `json:"ready"`
	URL     string       `json:"url"`
	Address string       `json:"address"`
	LogFile string       `json:"log_file"`
	Problem *fault.Error `json:"problem"`
	// Live stays set if the process ends with no last word.
	Live bool `json:"live"`
}

const (
	definitionName = "service.json"
	reportName     = "report.json"
	lockName       = "running.lock"
	// CrashLogName is the file in the folder that takes the trace of a crash.
	CrashLogName = "crash.log"
)

// Path is that of a file in the folder.
func (i Installed) Path(name string) string { return filepath.Join(string(i), name) }

// Definition is nil if there is none.
func (i Installed) Definition() (*Definition, error) {
	definition, err := load[Definition](i.Path(definitionName))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || definition.Version != formatVersion || len(definition.Args) == 0:
		return nil, fault.New(fault.IntegrityError, "service_record", "%s cannot be read.", i.Path(definitionName)).
			WithHint("Run gangway service install again.").WithCause(err)
	}
	return definition, nil
}

// Define replaces the definition.
func (i Installed) Define(definition Definition) error {
	definition.Version = formatVersion
	if err := save(i.Path(definitionName), definition); err != nil {
		return fault.FromOS(err, i.Path(definitionName))
	}
	return nil
}

// Undefine leaves the logs.
func (i Installed) Undefine() error {
	i.ForgetReport()
	if err := os.Remove(i.Path(definitionName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.FromOS(err, i.Path(definitionName))
	}
	return nil
}

// Occupy marks the service as running, until release or the end of the process.
func (i Installed) Occupy(ctx context.Context) (release func(), err error) {
	if release, err = filelock.Take(ctx, i.Path(lockName), 2*time.Second); err != nil {
		return nil, fault.New(fault.Conflict, "service_running", "The service is running already.").WithHint("See gangway service status.").WithCause(err)
	}
	return release, nil
}

// Running needs no service manager, and so is the same everywhere.
func (i Installed) Running() bool {
	held, _ := filelock.Held(i.Path(lockName)) // A service could not take a lock that cannot be asked about.
	return held
}

// Report is empty if the service has not run, and has a problem if it has died.
func (i Installed) Report() Report {
	// Asking before and after leaves out one that starts or stops just now.
	ran := i.Running()
	report, err := load[Report](i.Path(reportName))
	if err != nil {
		return Report{}
	}
	if report.Live && !ran && !i.Running() {
		return Report{LogFile: report.LogFile, Problem: fault.New(fault.ExecutionFailed, "service_died", "The service crashed or was killed.").
			WithHint("See its log, and %s.", i.Path(CrashLogName))}
	}
	return *report
}

// Tell is for the running service.
func (i Installed) Tell(report Report) error {
	report.Version, report.PID, report.Since = formatVersion, os.Getpid(), time.Now().UTC()
	return save(i.Path(reportName), report)
}

// ForgetReport keeps an old failure from being taken for the next start's.
func (i Installed) ForgetReport() { _ = os.Remove(i.Path(reportName)) } // There may be none.

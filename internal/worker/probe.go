package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/internal/agent"
	"gangway/internal/platform/proc"
)

const (
	// listPatience allows for a Node program on a busy machine.
	listPatience  = 15 * time.Second
	probePatience = 5 * time.Second
)

// Summary is what a caller may know of a profile.
type Summary struct {
	ID          string `json:"id"`
	Adapter     string `json:"adapter"`
	Default     bool   `json:"default"`
	Available   bool   `json:"available"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Profile     string `json:"profile,omitempty"`
	Model       string `json:"model,omitempty"`
	ReadOnly    bool   `json:"read_only,omitempty"`
	// Abilities are among approvals, questions, steering and continuation.
	Abilities []string `json:"abilities,omitempty"`
	// Problem says why the profile is not available.
	Problem string `json:"problem,omitempty"`

	// Program is a host path, for the owner alone.
	Program string `json:"-"`
	BuiltIn bool   `json:"-"`
}

// Listing is every profile.
type Listing struct {
	DefaultProfile string    `json:"default_profile,omitempty"`
	Profiles       []Summary `json:"profiles"`
}

// List looks for each profile's program, and asks those of known CLIs for their version. It starts no model.
func (r *Registry) List(ctx context.Context) Listing {
	ids, defaultID := r.ids(), r.Default()
	summaries := make([]Summary, len(ids))
	var asking sync.WaitGroup
	for i, id := range ids {
		e := r.find(id)
		summaries[i] = Summary{
			ID: id, Adapter: e.adapter, Default: id == defaultID, Description: e.Description,
			Profile: e.ProviderProfile, Model: e.Model, ReadOnly: e.ReadOnly, BuiltIn: e.builtIn,
		}
		asking.Go(func() { r.examine(ctx, e, &summaries[i]) })
	}
	asking.Wait()
	return Listing{DefaultProfile: defaultID, Profiles: summaries}
}

func (r *Registry) examine(ctx context.Context, e *entry, s *Summary) {
	profile := e.Profile
	if s.Program, s.Available = r.program(e); !s.Available {
		s.Problem = e.missing()
		return
	}
	profile.Program = s.Program
	if adapter, err := agent.For(profile); err == nil {
		s.Abilities = abilityNames(adapter.Abilities())
	}
	// This runs outside the sandbox. A script may also take any call for work,
	// and an interpreter's version is not its script's.
	if e.Manifest != nil || r.settings.CallerMayWrite(s.Program) || slices.ContainsFunc(e.namedPaths(), isRegular) {
		return
	}
	version, err := r.knownVersion(ctx, s.Program)
	if s.Version = version; err != nil && !errors.Is(err, context.DeadlineExceeded) {
		s.Available, s.Problem = false, fmt.Sprintf("`%s --version` %v.", filepath.Base(s.Program), err)
	}
}

func abilityNames(a agent.Abilities) (names []string) {
	for i, able := range []bool{a.Approvals, a.Questions, a.Steering, a.Continuation} {
		if able {
			names = append(names, []string{"approvals", "questions", "steering", "continuation"}[i])
		}
	}
	return names
}

// knownVersion asks each build of a program once, however many profiles share it.
func (r *Registry) knownVersion(ctx context.Context, program string) (string, error) {
	info, err := os.Stat(program)
	if err != nil {
		return "", errors.New("cannot start")
	}
	build := fmt.Sprint(program, info.Size(), info.ModTime())
	ask, _ := r.versions.LoadOrStore(build, sync.OnceValues(func() (string, error) {
		// Other calls may wait for this answer too.
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), listPatience)
		defer cancel()
		version, err := askVersion(patient, program, r.pathVariable())
		if err != nil {
			r.versions.Delete(build)
		}
		return version, err
	}))
	return ask.(func() (string, error))() //nolint:forcetypeassert // Nothing else is stored.
}

// askVersion passes on no credential. HOME stays, because the shims of version managers need it,
// but the CLIs are pointed away from their settings.
func askVersion(ctx context.Context, program, pathVariable string) (string, error) {
	scratch, err := os.MkdirTemp("", "gangway-probe-")
	if err != nil {
		return "", errors.New("has no temporary folder to run in")
	}
	defer func() { _ = os.RemoveAll(scratch) }() // It is in the temporary folder.
	var output firstBytes
	env := append(proc.CleanEnv(), pathVariable, "CODEX_HOME="+scratch, "CLAUDE_CONFIG_DIR="+scratch, "GEMINI_CLI_HOME="+scratch)
	exit, err := proc.Run(ctx, proc.Command{Path: program, Args: []string{"--version"}, Dir: scratch, Env: env, Stdout: &output})
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("gave no answer: %w", ctx.Err())
	case err != nil:
		return "", errors.New("cannot start")
	case exit != 0:
		return "", fmt.Errorf("exits with code %d", exit)
	}
	for word := range strings.FieldsSeq(output.String()) {
		if word = strings.TrimPrefix(word, "v"); word != "" && word[0] >= '0' && word[0] <= '9' && len(word) <= 64 {
			return strings.TrimRight(word, ",;)"), nil
		}
	}
	return "", nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (f *firstBytes) Write(more []byte) (int, error) {
	f.kept.Write(more[:min(len(more), 4096-f.kept.Len())])
	return len(more), nil
}

func (f *firstBytes) String() string { return f.kept.String() }

// Probe is what `--version` showed of a manifest's command.
type Probe struct {
	Program string `json:"program,omitempty"`
	Version string `json:"version,omitempty"`
	// Note says why there is no version. A worker need not know the option.
	Note string `json:"note,omitempty"`
}

// ProbeManifest finds a manifest's command and runs it with --version alone.
func ProbeManifest(ctx context.Context, manifest *agent.CLIManifest, path string) (probe Probe, err error) {
	here, _ := os.Getwd() // Without one, a relative command is not found.
	if probe.Program, err = proc.Find(manifestCommand(manifest, path), here, os.Environ()); err != nil {
		return probe, fmt.Errorf("%s: command: %q is missing or not executable", path, manifest.Command)
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	if probe.Version, err = askVersion(ctx, probe.Program, "PATH="+os.Getenv("PATH")); err != nil {
		probe.Note = fmt.Sprintf("`%s --version` %v", filepath.Base(probe.Program), err)
	}
	return probe, nil
}

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/policy"
	"gangway/internal/secret"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

// ownState is a state directory, as one who would delete it needs to see it.
type ownState struct {
	Dir       string   `json:"dir"`
	Resources []string `json:"resources,omitempty"`
	// Busy says why deleting it now would lose work.
	Busy    []string `json:"busy,omitempty"`
	Deleted bool     `json:"deleted"`
	// Foreign is what Gangway did not put there, and so left.
	Foreign []string `json:"foreign,omitempty"`

	work workspace.Work
}

func examineState(cmd *cobra.Command, settings *config.Settings) *ownState {
	s := &ownState{Dir: settings.StateDir, work: workspace.WorkOf(settings.StateDir)}
	if !isThere(s.Dir) && !isThere(string(s.work)) {
		return nil
	}
	hasLedger := isThere(filepath.Join(s.Dir, store.FileName))
	_, holdsHome := workspace.Within(workspace.RealPath(s.Dir), workspace.RealPath(settings.Home))
	_, service, _ := config.ServiceOf(settings.Env) // The command has checked it.
	usual := filepath.Dir(service)
	if holdsHome || !hasLedger && s.Dir != usual {
		s.busy("It may not be Gangway's own folder, as it has no ledger or holds your home. Delete by hand what you do not need.")
		return s
	}
	s.checkNotShared(filepath.Join(workspace.RealPath(filepath.Dir(usual)), filepath.Base(usual)))
	resources, _ := secret.New(s.Dir).List() // A damaged index has no names to give.
	for _, resource := range resources {
		s.Resources = append(s.Resources, resource.Name)
	}
	if hasLedger {
		if err := s.findJobs(cmd, settings); err != nil {
			s.busy("Whether a job runs is unknown. %s %s", fault.From(err).Message, fault.From(err).Hint)
		} else if store.InUse(s.Dir) {
			s.busy("Another Gangway has its ledger open. Quit the hosts and servers that run one.")
		}
	}
	// The disk is asked, and not the ledger, which may have lost a task.
	trees, err := os.ReadDir(s.work.Tree(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.busy("Whether a worktree holds work is unknown: %v.", err)
	}
	for _, tree := range trees {
		s.busy("%s may hold unmerged work. Merge the task, or keep its work under a git ref with gangway task close %s --discard.",
			s.work.Tree(tree.Name()), strings.TrimSuffix(tree.Name(), filepath.Ext(tree.Name())))
	}
	return s
}

// ownFolder is a real folder, with the entries that Gangway makes there.
type ownFolder struct {
	dir     string
	entries []ownEntry
}

func (s *ownState) folders() []ownFolder {
	return []ownFolder{{string(s.work), workEntries()}, {workspace.RealPath(s.Dir), stateEntries()}}
}

// checkNotShared distrusts a folder that the owner chose, by a setting or a link, unless all in it looks like Gangway's.
func (s *ownState) checkNotShared(usual string) {
	for _, folder := range s.folders() {
		if folder.dir == usual || folder.dir == usual+".work" {
			continue
		}
		if foreign, err := firstForeign(folder.dir, folder.entries); err != nil {
			s.busy("What %s holds is unknown: %v.", folder.dir, err)
		} else if foreign != "" {
			s.busy("%s may not be Gangway's alone, as it holds %s. Delete by hand what you do not need.", folder.dir, foreign)
		}
	}
}

func (s *ownState) busy(format string, args ...any) {
	s.Busy = append(s.Busy, fmt.Sprintf(format, args...))
}

func (s *ownState) findJobs(cmd *cobra.Command, settings *config.Settings) error {
	a, err := app.New(settings, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer a.Close()
	jobs, err := a.Jobs.Active(cmd.Context(), func(policy.Authority) bool { return true })
	for _, j := range jobs {
		s.busy("A job is %s. Wait for it, or run gangway job cancel %s.", j.Status, j.ID)
	}
	return err
}

func (s *ownState) delete() error {
	for _, folder := range s.folders() {
		dir := folder.dir
		for _, entry := range folder.entries {
			path := filepath.Join(dir, entry.name)
			if err := atomicfile.RemovePath(path); err != nil {
				return fault.FromOS(err, path).WithHint("Let this user delete it, and run the command again.").AfterSideEffects()
			}
		}
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && os.Remove(dir) != nil {
			s.Foreign = append(s.Foreign, "Files that are not Gangway's, in "+dir)
		}
	}
	s.Deleted = true
	return nil
}

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// Only these are deleted, because the folder may hold more.
// The ledger goes last, so that an interrupted deletion is still known for state.
const (
	workEntries  = "homes runs trees .gitignore"
	stateEntries = `acme boots browser browser-extension cache chat desktop gateway.lock imports jobs known-issues.json known-issues.json.lock
		landings leases link plugins public-url resources restarts sandbox service setup tasks trees undo ` +
		store.MarkName + " " + store.FileName + "-journal " + store.FileName + "-shm " + store.FileName + "-wal " + store.FileName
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

// folders pairs each real folder with the entries that Gangway makes there.
func (s *ownState) folders() [][2]string {
	return [][2]string{{string(s.work), workEntries}, {workspace.RealPath(s.Dir), stateEntries}}
}

// checkNotShared distrusts a folder that the owner chose, by a setting or a link, and
// keeps other things in. There a name such as plugins or resources may be theirs too.
func (s *ownState) checkNotShared(usual string) {
	for _, folder := range s.folders() {
		dir, own := folder[0], strings.Fields(folder[1])
		if dir == usual || dir == usual+".work" {
			continue
		}
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.busy("What %s holds is unknown: %v.", dir, err)
		} else if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(own, e.Name()) }); i >= 0 {
			s.busy("%s may not be Gangway's alone, as it holds %s. Delete by hand what you do not need.", dir, entries[i].Name())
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
		dir := folder[0]
		for name := range strings.FieldsSeq(folder[1]) {
			if err := atomicfile.RemovePath(filepath.Join(dir, name)); err != nil {
				return fault.FromOS(err, filepath.Join(dir, name)).WithHint("Let this user delete it, and run the command again.").AfterSideEffects()
			}
		}
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && os.Remove(dir) != nil {
			s.Foreign = append(s.Foreign, "Files that are not Gangway's, in "+dir)
		}
	}
	s.Deleted = true
	return nil
}

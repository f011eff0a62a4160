package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/policy"
	"gangway/internal/search"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

const probeText = "gangway probe"

// writeAndReplace makes, replaces, reads and removes a file, as the file tools do.
func writeAndReplace(dir string) (err error) {
	path := filepath.Join(dir, atomicfile.SpareName())
	if err := atomicfile.WriteNew(path, []byte("first"), 0o600); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.Remove(path)) }()
	if err := atomicfile.Replace(path, []byte("first"), []byte(probeText)); err != nil {
		return err
	}
	read, err := os.ReadFile(path)
	if err == nil && string(read) != probeText {
		return fault.New(fault.IntegrityError, "probe_failed", "A file did not keep what was written to it.")
	}
	return err
}

func (e examination) state(context.Context) []Check {
	dir := e.Settings.StateDir
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = writeAndReplace(dir)
	}
	if err != nil {
		return []Check{failed(err, "the state directory", "Make it a folder that this user can write, or choose another with --state-dir.")}
	}
	if info, err := os.Stat(dir); err == nil && runtime.GOOS != "windows" && info.Mode()&0o022 != 0 {
		return []Check{{Status: Warn, Detail: "Other users can change the state directory.", Remedy: "Run chmod 700 on it.", Local: dir}}
	}
	return []Check{{Status: OK, Detail: "Wrote, replaced and read back a file.", Local: dir}}
}

func (e examination) ledger(ctx context.Context) []Check {
	err := e.Ledger.Check(ctx)
	// It takes too long for a call, during which no other could use the ledger.
	if err == nil && e.terminal {
		err = e.Ledger.Verify(ctx)
	}
	if err != nil {
		remedy := map[string]string{
			"ledger_unavailable": "Let this user write the state directory and " + store.FileName + ", or choose another with --state-dir.",
			"ledger_busy":        "End the program that holds " + store.FileName + " open for writing.",
		}
		return []Check{failed(err, store.FileName, remedy[fault.From(err).Details.Reason])}
	}
	return []Check{{Status: OK, Detail: fmt.Sprintf("Version %d takes writes.", store.Version())}}
}

func (e examination) workspaces(context.Context) (checks []Check) {
	if e.Settings.NoWorkspace != nil {
		check := failed(e.Settings.NoWorkspace, "", "")
		check.Status = Warn // A host starts Gangway in another folder than this.
		return []Check{check}
	}
	for _, w := range e.Workspaces.All() {
		check := e.workspace(w)
		if check.Name = w.Alias; check.Local == "" {
			check.Local = w.Dir
		}
		checks = append(checks, check)
	}
	return checks
}

func (e examination) workspace(w *workspace.Workspace) Check {
	if !w.Available() {
		check := Check{Status: Fail, Detail: "Its folder is missing.", Remedy: "Create or mount the folder, or correct its path."}
		if slices.ContainsFunc(e.Workspaces.All(), (*workspace.Workspace).Available) {
			check.Status = Warn
		}
		return check
	}
	folder, err := os.Open(w.Dir)
	if err == nil {
		defer folder.Close()
		_, err = folder.Readdirnames(1)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return failed(err, w.Alias, "Let this user read the folder. On macOS, allow the host under Privacy & Security, Files and Folders.")
	case !e.terminal || !w.FullyWritable() || !e.caller.Profile.Includes(policy.Edit):
		return Check{Status: OK, Detail: "Listed its folder."}
	}
	if err := writeAndReplace(w.Dir); err != nil {
		return failed(err, w.Alias, "Let this user write the folder, or set read_only = true for it.")
	}
	return Check{Status: OK, Detail: "Listed its folder, and wrote, replaced and removed a file."}
}

// inScratch runs try in a workspace of its own that holds one file.
func inScratch(try func(view *workspace.View, root workspace.Path) Check) Check {
	unusable := func(err error) Check {
		return failed(err, "the temporary folder", "Point TMPDIR (TEMP on Windows) at a folder that this user can write.")
	}
	dir, err := os.MkdirTemp("", "gangway-probe-")
	if err != nil {
		return unusable(err)
	}
	defer func() { _ = os.RemoveAll(dir) }() // The system clears what is left there.
	if err := atomicfile.WriteNew(filepath.Join(dir, "probe.txt"), []byte(probeText), 0o600); err != nil {
		return unusable(err)
	}
	set, err := workspace.NewSet([]workspace.Spec{{Alias: "probe", Dir: dir}}, workspace.Rules{})
	if err != nil {
		return unusable(err)
	}
	view, err := set.View(policy.Caller{Account: policy.LocalAccount, Profile: policy.Edit}, "")
	if err != nil {
		return unusable(err)
	}
	root, err := view.Resolve("")
	if err != nil {
		return unusable(err)
	}
	return try(view, root)
}

func (e examination) files(ctx context.Context) []Check {
	return []Check{inScratch(func(view *workspace.View, root workspace.Path) Check {
		const remedy = "Check whether security software or a container's policy keeps Gangway from opening files."
		hits := 0
		_, err := search.Find(ctx, search.Scope{View: view, Root: root, IncludeIgnored: true},
			search.Query{Text: probeText, CaseSensitive: true, MaxHits: 10, MaxBytes: 1 << 10},
			func(_ string, lines []search.Line) error { hits += len(lines); return nil })
		switch {
		case err != nil:
			return failed(err, "a scratch workspace", remedy)
		case hits != 1:
			return Check{Status: Fail, Detail: "A search missed a file that had just been written.", Remedy: remedy}
		}
		return Check{Status: OK, Detail: "Wrote a file in a scratch workspace and found it by search."}
	})}
}

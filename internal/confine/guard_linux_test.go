package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/internal/platform/proc"
	"gangway/internal/platform/sandbox"
)

func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != sandbox.EnterCommand {
		os.Exit(m.Run())
	}
	if err := sandbox.Enter(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestStderrHasBubblewrapsComplaintOnlyIfTheStartFails(t *testing.T) {
	backend, err := sandbox.Probe(sandbox.Bubblewrap, os.Getenv("PATH"))
	if err != nil {
		harness.Lacking(t, err.Error())
	}
	for failures, want := range map[int]string{0: "own\n", 2: "own\n", startAttempts: "bwrap: No such file or directory\n"} {
		p, root := surveyed(t)
		p.Backend, p.Network, p.Read = backend, true, systemFolders()
		must(t, os.WriteFile(root+"/.mcp.json", nil, 0o600))
		// The race is too rare to wait for, so a script loses it and then hands over to the real bwrap.
		scratch := t.TempDir()
		p.Backend.Program = filepath.Join(scratch, "bwrap")
		must(t, os.WriteFile(p.Backend.Program, fmt.Appendf(nil, `#!/bin/sh
echo >>"$0.tries"
[ "$(wc -l <"$0.tries")" -gt %d ] && exec '%s' "$@"
echo >>'%s/.mcp.json'
echo 'bwrap: No such file or directory' >&2
exit 1
`, failures, backend.Program, root), 0o700))
		null, nullErr := os.OpenFile(os.DevNull, os.O_RDWR, 0)
		stderr, stderrErr := os.Create(filepath.Join(scratch, "stderr"))
		must(t, errors.Join(nullErr, stderrErr))

		g := p.Guard(t.TempDir())
		argv := []string{"sh", "-c", "echo own >&2; [ ! -e /proc/self/fd/6 ] || echo leaked >&2"}
		tree, err := g.Start(proc.Program{Path: "/bin/sh", Argv: argv, Dir: root, Stdin: null, Stdout: null, Stderr: stderr}, t.Name(), "")
		if err == nil {
			<-tree.Exited()
			tree.End(time.Minute)
		}
		g.Close()
		said, readErr := os.ReadFile(stderr.Name())
		must(t, errors.Join(readErr, stderr.Close(), null.Close()))
		if string(said) != want || errors.Is(err, proc.ErrWrapperFailed) != strings.HasPrefix(want, "bwrap") {
			t.Errorf("after %d failures: %v, and stderr has %q", failures, err, said)
		}
	}
}

//go:build hosts

package plugins_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestAProgramOfEitherEraStarts(t *testing.T) {
	t.Parallel()
	m, far := harness.NewMachine(t), harness.NewMachine(t)
	far.Write("note.txt", "from afar")
	far.Configure("protocol = 'current'")
	m.Configure(fake(m, "old", "strict") + fmt.Sprintf("[plugins.new]\ncommand = [%q, 'stdio', '--config', %q, '--state-dir', %q, '--workspace', %q]",
		harness.Binary(t), far.Path("../config.toml"), far.State, far.Work))
	s := m.Start()
	says(s, "old_echo", nil)
	holds(t, says(s, "new_read_file", harness.Args{"path": "note.txt"}), "from afar")
}

func TestNoProcessOutlivesItsPlugin(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Server){
		"the host leaves":      func(s *harness.Server) { _ = s.Close() },
		"the server is killed": func(s *harness.Server) { _ = s.Process.Process.Kill() },
		"the program crashes":  func(s *harness.Server) { call(s, "p_crash", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			m.Configure(fake(m, "p", "parent"))
			s := m.Start()
			says(s, "p_echo", nil)
			running := func() int {
				listing, _ := exec.Command(harness.Need(t, "ps"), "-ww", "-o", "args=", "-p", strings.Join(starts(m, "p"), ",")).Output() // It fails if there is none.
				return strings.Count(string(listing), " plugin ")
			}
			if n := running(); n != 2 {
				t.Fatalf("%d processes run, of a program and its child", n)
			}
			end(s)
			harness.Eventually(t, "both to end", func() bool { return running() == 0 })
		})
	}
}

func TestNoCallerChangesWhatAPluginIs(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	files := []string{"tools/api.toml", "tools/server.js", "tools/options.json"}
	for _, name := range files {
		m.Write(name, "as it was")
	}
	m.Configure(fmt.Sprintf("[plugins.api]\ndefinition = %q\n[plugins.p]\ncwd = %q\ncommand = ['node', 'server.js', '--options=options.json', 'later.js', '.']\n",
		m.Path(files[0]), m.Path("tools")) + fake(m, "apart", "good"))
	s := m.Start()
	write := func(name string) harness.Args {
		return harness.Args{"path": name, "content": "changed", "mode": "overwrite"}
	}
	m.Start("--profile", "full").Fails("write_file", write(files[0]), "policy_denied/reserved_path")
	for _, name := range []string{files[1], files[2], "tools/later.js"} {
		s.Fails("write_file", write(name), "policy_denied/protected_path")
	}
	if !s.Call("manage_files", harness.Args{"action": "move", "path": "tools", "destination": "aside"}).IsError {
		t.Error("the folder was moved")
	}
	s.OK("write_file", write("tools/notes.txt"))
	// Only mounts can hold a command to this.
	if s.OK("run_command", harness.Args{"command": "true"}).Field("sandbox") == "bubblewrap" {
		s.Call("run_command", harness.Args{"command": "for f in tools/*; do echo command > $f; done; mv tools aside"})
		m.Expect("tools/notes.txt", "command\n")
	}
	for _, name := range files {
		m.Expect(name, "as it was")
	}
	report := m.Gangway("doctor").Stdout
	holds(t, report, "plugin:api", "plugin:p")
	harness.Lacks(t, report, "plugin:apart")
}

func TestAProgramIsNotTakenFromWhereCallersWrite(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	folders := []string{m.Path("bin"), filepath.Join(m.Dir, "shared")}
	for _, folder := range folders {
		harness.Check(t, os.Mkdir(folder, 0o700))
		harness.Check(t, os.WriteFile(filepath.Join(folder, "planted"), []byte("#!/bin/sh\n"), 0o700))
	}
	m.Env = append(m.Env, "PATH="+strings.Join(append(folders, os.Getenv("PATH")), string(os.PathListSeparator)))
	m.Configure(fmt.Sprintf("sandbox.write = [%q]\n[plugins.p]\ncommand = ['planted']", folders[1]))
	holds(t, m.Start().Fails("p_any", nil, "unavailable/plugin_unavailable").Message, "was not found")
}

package input_test

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

// onMount runs a script in a mount namespace of its own, with the binary as $0.
func onMount(m *harness.Machine, script string) harness.Output {
	m.T.Helper()
	cmd := m.Command("/bin/sh", "-c", script, harness.Binary(m.T))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		harness.Lacking(m.T, "user namespaces are needed to mount a disk: "+err.Error())
	}
	return harness.Output{Stdout: string(output), Exit: cmd.ProcessState.ExitCode()}
}

func TestAStateDirectoryThatTakesNoWrite(t *testing.T) {
	for name, disk := range map[string]struct{ mount, says string }{
		"read-only": {`mount --bind ../state ../state && mount -o remount,bind,ro ../state`, `(?s)read-only`},
		"full": {`cp -a ../state ../saved && mount -t tmpfs -o size=512k none ../state && cp -a ../saved/. ../state && rm -r ../saved && ` +
			`{ cat /dev/zero >../state/fill 2>/dev/null; true; }`, `(?s)disk is full.*(free some space|room)`},
	} {
		t.Run(name, func(t *testing.T) {
			m := used(t)
			m.Write("export.json", `{"format":"gangway-export","version":1,"config":{"profile":"full"}}`)
			m.Configure("profile = 'agent'")
			m.Gangway("rules", "add", "a", "--description=a", "--example=a", "--command-pattern=a")
			for _, command := range []string{
				"call write_file '" + overwrite + "'", `call run_command '{"command":"echo x >file"}'`, "undo " + lastChange(m), "account add ada",
				"resource add key <export.json", "rules add b --description=b --example=b --command-pattern=b", "import export.json --yes",
			} {
				const digest = "$(cat ../state/ledger.sqlite ../state/known-issues.json ../config.toml file | cksum)"
				output := onMount(m, disk.mount+" && before="+digest+` && ! "$0" `+command+` && test "$before" = "`+digest+`" && "$0" call read_file '{"path":"file"}' 2>/dev/null`)
				// The log may say more than the caller is told.
				told := regexp.MustCompile(`(?m)^time=.*$`).ReplaceAllString(output.Stdout, "")
				if output.Exit != 0 || !regexp.MustCompile(disk.says).MatchString(told) || !strings.Contains(told, "\nnew\n") {
					t.Errorf("%s: %+v", command, output)
				}
			}
		})
	}
}

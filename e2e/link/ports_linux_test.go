//go:build hosts

package link_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestTheLinkIsTheOnlyInternetSocket(t *testing.T) {
	_, _, _, c := cabled(t)
	proc := fmt.Sprintf("/proc/%d/", c.process.Process.Pid)
	files, err := filepath.Glob(proc + "fd/*")
	harness.Check(t, err)
	for i, file := range files {
		files[i], _ = os.Readlink(file)
	}
	var states []string
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		content, _ := os.ReadFile(proc + "net/" + table) // A machine may lack IPv6.
		for line := range strings.Lines(string(content)) {
			if fields := strings.Fields(line); slices.Contains(files, "socket:["+fields[9]+"]") {
				states = append(states, table+" "+fields[3])
			}
		}
	}
	if established := []string{"tcp 01"}; !slices.Equal(states, established) {
		t.Errorf("the sockets are %v", states)
	}
}

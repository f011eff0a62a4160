//go:build race && unix

package proc

import (
	"os"
	"syscall"
)

// raceOptions is set by the linker, in `scripts/test race`.
var raceOptions string

// The race runtime takes its options only from the environment, before any Go code runs,
// and neither tests nor supervisors pass theirs on. So each process starts itself again.
func init() {
	if raceOptions != "" && os.Getenv("GORACE") != raceOptions {
		self, _ := os.Executable()
		// A sandbox may refuse. Reports then go to stderr, and the exit status is 66.
		_ = syscall.Exec(self, os.Args, append([]string{"GORACE=" + raceOptions}, os.Environ()...))
	}
	_ = os.Unsetenv("GORACE") // It fails only on Windows.
}

package harness

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// Supervisor finds the process that supervises a job. A command cannot name
// it: in a sandbox, $PPID is the first process of another namespace.
func (m *Machine) Supervisor(jobID string) (pid int) {
	m.T.Helper()
	Eventually(m.T, jobID+" has a supervisor", func() bool {
		listing, err := exec.Command(Need(m.T, "ps"), "-A", "-ww", "-o", "pid=,ppid=,args=").Output()
		Check(m.T, err)
		parents := map[string]string{}
		for line := range strings.Lines(string(listing)) {
			if strings.Contains(line, " supervise ") && strings.HasSuffix(strings.TrimSpace(line), jobID) {
				fields := strings.Fields(line)
				parents[fields[0]] = fields[1]
			}
		}
		// A step looks like its supervisor until it has started its program.
		for id, parent := range parents {
			if parents[parent] == "" {
				pid, _ = strconv.Atoi(id)
			}
		}
		return pid > 1
	})
	return pid
}

// KillSupervisor ends a job's supervisor with no warning.
func (m *Machine) KillSupervisor(jobID string) {
	m.T.Helper()
	supervisor, err := os.FindProcess(m.Supervisor(jobID))
	Check(m.T, err)
	Check(m.T, supervisor.Kill())
}

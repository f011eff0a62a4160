//go:build hosts && unix

package jobs

import (
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3/driver"

	"gangway/e2e/harness"
)

type args = harness.Args

// untilGo is shell text that waits for the test to write the file "go".
const untilGo = "until [ -e go ]; do sleep 0.02; done"

type result struct {
	JobID          string `json:"job_id"`
	Status         string
	ExitCode       *int `json:"exit_code"`
	Signal, Reason string
	Stdout, Stderr string
	Truncated      bool
	Sandbox, Note  string
	Replayed       bool
	OutputLost     bool    `json:"output_lost"`
	StdoutOffset   int64   `json:"stdout_offset"`
	StderrOffset   int64   `json:"stderr_offset"`
	StdoutOmitted  []int64 `json:"stdout_omitted"`
	StdoutBytes    int64   `json:"stdout_bytes"`
	Command        string
}

type listing struct {
	Jobs       []result
	NextCursor int64 `json:"next_cursor"`
}

// newMachine returns a machine whose jobs do not outlive the test.
func newMachine(t *testing.T) *harness.Machine {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	return m
}

func call(s *harness.Server, tool string, arguments args) result {
	s.Machine.T.Helper()
	return callFor[result](s, tool, arguments)
}

// callFor calls a tool that returns a job, and checks the bound on its reply.
func callFor[Job any](s *harness.Server, tool string, arguments args) (j Job) {
	s.Machine.T.Helper()
	reply := s.OK(tool, arguments)
	if len(reply.JSON) > 64<<10 {
		s.Machine.T.Fatalf("%s replied with %d bytes", tool, len(reply.JSON))
	}
	reply.Decode(&j)
	return j
}

func run(s *harness.Server, command string) result {
	s.Machine.T.Helper()
	return call(s, "run_command", args{"command": command})
}

func start(s *harness.Server, command string) string {
	s.Machine.T.Helper()
	return call(s, "run_command", args{"command": command, "wait_ms": 0}).JobID
}

func read(s *harness.Server, id string) result {
	s.Machine.T.Helper()
	return call(s, "read_job", args{"job_id": id})
}

func peek(s *harness.Server, id string) result {
	s.Machine.T.Helper()
	return call(s, "read_job", args{"job_id": id, "wait_ms": 0})
}

func list(s *harness.Server, arguments args) (page listing) {
	s.Machine.T.Helper()
	s.OK("list_jobs", arguments).Decode(&page)
	return page
}

func expect(t *testing.T, j result, status, stdout string) {
	t.Helper()
	if j.Status != status || j.Stdout != stdout {
		t.Fatalf("want %s with %.200q, got %.200q in %.600v", status, stdout, j.Stdout, j)
	}
}

func awaitFile(m *harness.Machine, name string) {
	m.T.Helper()
	harness.Eventually(m.T, name+" exists", func() bool { return m.Exists(name) })
}

func kill(s *harness.Server) {
	harness.Check(s.Machine.T, s.Process.Process.Kill())
	_ = s.Close()
}

// tracked is shell text after which every process of the command holds a FIFO open.
const tracked = "exec 9>tracker; "

// track returns a function that says whether any process holds that FIFO.
func track(m *harness.Machine) (anyAlive func() bool) {
	harness.Check(m.T, syscall.Mkfifo(m.Path("tracker"), 0o600))
	fd, err := syscall.Open(m.Path("tracker"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	harness.Check(m.T, err)
	m.T.Cleanup(func() { _ = syscall.Close(fd) })
	return func() bool {
		_, err := syscall.Read(fd, make([]byte, 1))
		return errors.Is(err, syscall.EAGAIN)
	}
}

func spoolFile(m *harness.Machine, id, name string) string {
	return filepath.Join(m.State, "jobs", id, name)
}

func ledger(m *harness.Machine) *sql.DB {
	db, err := driver.Open("file:" + filepath.Join(m.State, "ledger.sqlite") + "?_pragma=busy_timeout(15000)")
	harness.Check(m.T, err)
	m.T.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(t *testing.T, db *sql.DB, statement string, values ...any) {
	t.Helper()
	_, err := db.Exec(statement, values...)
	harness.Check(t, err)
}

func copyBinary(t *testing.T, to string) {
	from, err := os.Open(harness.Binary(t))
	harness.Check(t, err)
	defer from.Close()
	// A process forked while the copy is open for writing would make it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY, 0o755)
	harness.Check(t, err)
	_, err = io.Copy(file, from)
	harness.Check(t, errors.Join(err, file.Close()))
}

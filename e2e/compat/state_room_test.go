//go:build linux

package compat_test

import (
	"database/sql"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"gangway/e2e/harness"
)

// A state directory names its folders, in records that are hashed, and its tokens name their
// server. So fixtures are written and opened in a room: namespaces where these are always free.
const (
	roomMount   = "/var/cache"
	room        = roomMount + "/fixture"
	roomAddress = "127.0.0.1:8090"
	roomBinary  = roomMount + "/bin/gangway"
)

// inRoom runs the test again in a room of its own, and returns nil. There it returns the machine.
func inRoom(t *testing.T) *harness.Machine {
	if os.Getenv(harness.BinaryVariable) == roomBinary {
		m := &harness.Machine{T: t, Dir: room, Home: room + "/home", State: room + "/state", Work: room + "/work"}
		m.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + m.Home, "LANG=C.UTF-8", "TZ=UTC", "GANGWAY_STATE_DIR=" + m.State}
		return m
	}
	enter := []string{
		"--dev-bind", "/", "/", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--uid", "1000", "--gid", "1000", "--hostname", "fixture",
		"--tmpfs", roomMount, "--dir", room, "--ro-bind", harness.Binary(t), roomBinary,
		"--setenv", harness.BinaryVariable, roomBinary, "--setenv", "PATH", "/usr/bin:/bin",
	}
	if refusal, err := exec.Command(harness.Need(t, "bwrap"), append(enter, "git", "version")...).CombinedOutput(); err != nil {
		harness.Lacking(t, "git does not run in namespaces here: "+string(refusal))
	}
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	enter = append(enter, os.Args[0], "-test.v", "-test.run", only, "-release", flag.Lookup("release").Value.String())
	if output, err := exec.Command("bwrap", enter...).CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
	return nil
}

func tar(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command(harness.Need(t, "tar"), args...).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
}

// shift moves times by whole seconds.
type shift time.Duration

var timeText = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

func (s shift) text(text string) string {
	const layout = "2006-01-02T15:04:05"
	return timeText.ReplaceAllStringFunc(text, func(written string) string {
		at, err := time.Parse(layout, written)
		if err != nil || at.Year() == 1 {
			return written
		}
		return at.Add(time.Duration(s)).Format(layout)
	})
}

// apply moves the times by which records expire, and nothing else, so that a
// fixture is as young in any year as on the day of its release. Events and runs'
// files are hashed, and stay as they are.
func (s shift) apply(m *harness.Machine) {
	ledger, err := driver.Open("file:"+filepath.Join(m.State, "ledger.sqlite"), func(conn *sqlite3.Conn) error {
		return conn.CreateFunction("shifted", 1, 0, func(result sqlite3.Context, arg ...sqlite3.Value) {
			result.ResultText(s.text(arg[0].Text()))
		})
	})
	harness.Check(m.T, err)
	for _, statement := range []string{
		`UPDATE jobs SET created_at = created_at + :ms, finished_at = finished_at + :ms, outcome = iif(outcome IS NULL, NULL, shifted(outcome))`,
		`UPDATE changes SET created_at = created_at + :ms`,
		`UPDATE leases SET created_at = created_at + :ms, expires_at = expires_at + :ms`,
		`UPDATE tasks SET record = shifted(record) WHERE :ms`,
		`UPDATE identity SET value = CAST(shifted(value) AS BLOB), expires_at = expires_at + :ms WHERE expires_at < 1 << 62`,
	} {
		_, err := ledger.Exec(statement, sql.Named("ms", time.Duration(s).Milliseconds()))
		harness.Check(m.T, err)
	}
	harness.Check(m.T, ledger.Close())

	files, err := filepath.Glob(filepath.Join(m.State, "jobs", "*", "*.json"))
	harness.Check(m.T, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		harness.Check(m.T, err)
		harness.Check(m.T, os.WriteFile(file, []byte(s.text(string(text))), 0o600))
	}
}

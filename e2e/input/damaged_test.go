package input_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3/driver"

	"gangway/e2e/harness"
	"gangway/internal/store"
)

const (
	ledgerFile = "../state/" + store.FileName
	overwrite  = `{"path":"file","content":"newer","mode":"overwrite"}`
)

// used is a machine whose state can undo a change to "file", which holds "new".
func used(t *testing.T) *harness.Machine {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Write("file", "old")
	if output := m.Gangway("call", "write_file", `{"path":"file","content":"new","mode":"overwrite"}`); output.Exit != 0 {
		t.Fatalf("%+v", output)
	}
	return m
}

func lastChange(m *harness.Machine) string {
	return regexp.MustCompile(`chg_\w+`).FindString(m.Gangway("undo").Stdout)
}

func expectRefusal(t *testing.T, output harness.Output, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if output.Exit != 1 || !strings.Contains(output.Stdout+output.Stderr, want) {
			t.Errorf("no %q in %+v", want, output)
		}
	}
}

func TestADamagedLedgerIsLeftForItsBackup(t *testing.T) {
	for name, damage := range map[string]func(string) string{
		"garbage":     func(string) string { return strings.Repeat("garbage ", 2000) },
		"cut short":   func(whole string) string { return whole[:len(whole)/3] },
		"header only": func(whole string) string { return whole[:50] },
		"empty":       func(string) string { return "" },
		"zeroed":      func(whole string) string { return strings.Repeat("\x00", 4096) + whole[4096:] },
	} {
		t.Run(name, func(t *testing.T) {
			m := used(t)
			whole := m.Read(ledgerFile)
			m.Write(ledgerFile, damage(whole))
			for _, command := range [][]string{{"call", "write_file", overwrite}, {"call", "run_command", `{"command":"echo x >file"}`}, {"job", "list"}, {"uninstall", "--yes", "--purge"}} {
				expectRefusal(t, m.Gangway(command...), "The ledger is damaged", "restore "+store.FileName)
			}
			if output := m.Gangway("call", "read_file", `{"path":"file"}`); !strings.HasPrefix(output.Stdout, "new\n") {
				t.Errorf("%+v", output)
			}
			m.Expect(ledgerFile, damage(whole))

			m.Write(ledgerFile, whole)
			m.Gangway("undo", lastChange(m))
			m.Expect("file", "old")
		})
	}
}

func TestMovingTheLedgerAsideStartsAfresh(t *testing.T) {
	m := used(t)
	harness.Check(t, os.Rename(m.Path(ledgerFile), m.Path("aside")))
	m.Gangway("call", "write_file", overwrite)
	m.Expect("file", "newer")
}

func TestDoctorFindsACorruptPageThatNoQueryHasReached(t *testing.T) {
	m := used(t)
	db, err := driver.Open("file:" + filepath.ToSlash(m.Path(ledgerFile)))
	harness.Check(t, err)
	var start, size int
	harness.Check(t, db.QueryRow("SELECT (rootpage-1)*page_size, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'changes'").Scan(&start, &size))
	harness.Check(t, db.Close())
	whole := m.Read(ledgerFile)
	m.Write(ledgerFile, whole[:start]+strings.Repeat("\xaa", size)+whole[start+size:])
	expectRefusal(t, m.Gangway("doctor"), "fail  ledger", "restore "+store.FileName)
	expectRefusal(t, m.Gangway("call", "write_file", overwrite), "ledger_damaged")
	m.Expect("file", "new")
}

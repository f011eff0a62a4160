//go:build unix

package moving_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/charmbracelet/x/xpty"

	"gangway/e2e/harness"
)

// answering runs a command in a terminal, and answers each of its questions.
func answering(m *harness.Machine, answers string, args ...string) {
	m.T.Helper()
	terminal, err := xpty.NewUnixPty(200, 24)
	harness.Check(m.T, err)
	defer terminal.Close()
	cmd := m.Command(harness.Binary(m.T), args...)
	harness.Check(m.T, terminal.Start(cmd))
	harness.Check(m.T, terminal.Slave().Close())
	screen := bufio.NewReader(terminal)
	for _, answer := range answers {
		for text := ""; !strings.HasSuffix(text, "[y/N]"); {
			text, err = screen.ReadString(']')
			harness.Check(m.T, err)
		}
		_, err = io.WriteString(terminal, string(answer)+"\r")
		harness.Check(m.T, err)
	}
	_, _ = io.Copy(io.Discard, screen) // A terminal ends with an error.
	harness.Check(m.T, cmd.Wait())
}

func TestTheStateHasAQuestionOfItsOwn(t *testing.T) {
	m := installed(t)
	answering(m, "yn", "uninstall")
	if expectHostsAsTheyWere(m); !m.Exists("../state/ledger.sqlite") {
		t.Fatal("a no deleted the state")
	}
	if answering(m, "y", "uninstall"); m.Exists("../state") {
		t.Fatal("a yes kept the state")
	}
}

func TestImportAsks(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write("export.json", `{"format":"gangway-export","version":1,"config":{"profile":"edit"}}`)
	if answering(m, "n", "import", "export.json"); m.Exists(configFile) {
		t.Fatal("a no imported")
	}
	answering(m, "y", "import", "export.json")
	m.Expect(configFile, "profile = 'edit'\n")
}

//go:build hosts && unix

package accounts_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/charmbracelet/x/xpty"

	"gangway/e2e/harness"
	"gangway/internal/identity"
	"gangway/internal/store"
)

func TestATypedPasswordDoesNotShow(t *testing.T) {
	m := harness.NewMachine(t)
	add := func(says string, answers ...string) {
		t.Helper()
		terminal, err := xpty.NewUnixPty(80, 24)
		harness.Check(t, err)
		defer terminal.Close()
		cmd := m.Command(harness.Binary(t), "account", "add", "ada", "--password-stdin")
		harness.Check(t, terminal.Start(cmd))
		harness.Check(t, terminal.Slave().Close())
		var shown strings.Builder
		screen := bufio.NewReader(io.TeeReader(terminal, &shown))
		for _, answer := range answers {
			_, err := screen.ReadString(':')
			harness.Check(t, err)
			_, err = io.WriteString(terminal, answer)
			harness.Check(t, err)
		}
		_, _ = io.Copy(io.Discard, screen) // A terminal ends with an error.
		if err := cmd.Wait(); (err == nil) != (says == "Added") || !strings.Contains(shown.String(), says) || strings.Contains(shown.String(), "lait") {
			t.Fatalf("%v: %s", err, &shown)
		}
	}
	add("No password", "au lait\x03")
	add("differ", "café au lait\r", "cafe au lait\r")
	add("Added", "café au lait\r", "café au lait\r")
	ledger := store.New(m.State)
	defer ledger.Close()
	_, err := identity.NewDirectory(ledger.Identity()).Login(t.Context(), "ada", "café au lait")
	harness.Check(t, err)
}

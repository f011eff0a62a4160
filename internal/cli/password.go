package cli

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

// passwordSource keeps passwords off the command line, which other users can read.
type passwordSource struct{ stdin bool }

func (p *passwordSource) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.stdin, "password-stdin", false, "read the password from stdin, or ask for it on a terminal; otherwise one is made and shown once")
}

func (p *passwordSource) read(cmd *cobra.Command) (string, error) {
	switch {
	case !p.stdin:
		return identity.NewPassword(), nil
	case term.IsTerminal(int(os.Stdin.Fd())):
		return askPassword(cmd.ErrOrStderr())
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)), 2*identity.MaxPasswordBytes))
	return strings.TrimSpace(string(text)), err
}

// askPassword reads in raw mode, where Ctrl-C is a key, so that the terminal is always restored.
func askPassword(out io.Writer) (string, error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }() // It fails only if the terminal has gone.
	screen := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, out}, "")
	var typed [2]string
	for i, prompt := range []string{"New password: ", "Again: "} {
		if typed[i], err = screen.ReadPassword(prompt); err != nil {
			return "", fault.New(fault.Cancelled, "no_password", "No password was given.").WithHint("Nothing was changed.")
		}
	}
	if typed[0] != typed[1] {
		return "", fault.New(fault.InvalidRequest, "invalid_password", "The two passwords differ.").WithHint("Nothing was changed. Try again.")
	}
	return typed[0], nil
}

package cli

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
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
	case isTerminal(os.Stdin):
		return askPassword(cmd.ErrOrStderr())
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)), 2*identity.MaxPasswordBytes))
	return strings.TrimSpace(string(text)), err
}

func askPassword(out io.Writer) (string, error) {
	switch typed, err := askHidden(out, "New password: ", "Again: "); {
	case errors.Is(err, errNotTyped):
		return "", fault.New(fault.Cancelled, "no_password", "No password was given.").WithHint("Nothing was changed.")
	case err != nil:
		return "", err
	case typed[0] != typed[1]:
		return "", fault.New(fault.InvalidRequest, "invalid_password", "The two passwords differ.").WithHint("Nothing was changed. Try again.")
	default:
		return typed[0], nil
	}
}

package cli

import (
	"errors"
	"io"
	"os"

	"golang.org/x/term"
)

var errNotTyped = errors.New("nothing was typed")

func isTerminal(stream *os.File) bool { return term.IsTerminal(int(stream.Fd())) }

// attended reports whether a person can be shown a question and type the answer.
func attended() bool { return isTerminal(os.Stdin) && isTerminal(os.Stdout) }

// askHidden reads a line for each prompt, and shows none. It reads in raw mode,
// where Ctrl-C is a key, so that the terminal is always restored.
func askHidden(out io.Writer, prompts ...string) ([]string, error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }() // It fails only if the terminal has gone.
	screen := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, out}, "")
	typed := make([]string, len(prompts))
	for i, prompt := range prompts {
		if typed[i], err = screen.ReadPassword(prompt); err != nil {
			return nil, errNotTyped
		}
	}
	return typed, nil
}

package cli

import "testing"

func TestAHintWithTwoWaysOutReadsWellToTheOwner(t *testing.T) {
	got := inCommands("Ask the owner to log in with its CLI, or to give it a key.")
	if want := "You can log in with its CLI, or give it a key."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

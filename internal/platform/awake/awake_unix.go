//go:build unix

package awake

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"

	"gangway/internal/platform/proc"
)

// hold has the system's own program wait on cat, and cat on a pipe that closes with this process.
func hold(ctx context.Context) error {
	argv := []string{"systemd-inhibit", "--what=idle", "--who=Gangway", "--why=Work is running", "cat"}
	if runtime.GOOS == "darwin" {
		argv = []string{"caffeinate", "-i", "cat"}
	}
	env := proc.CleanEnv("DBUS_SYSTEM_BUS_ADDRESS")
	path, err := proc.Find(argv[0], "", env)
	if err != nil {
		return fmt.Errorf("%s: %w", argv[0], err)
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	defer ours.Close()
	var said bytes.Buffer
	code, err := proc.Run(ctx, proc.Command{Path: path, Args: argv[1:], Dir: "/", Env: env, Stdin: theirs, Stderr: &said})
	switch {
	case ctx.Err() != nil:
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("%s ended with status %d: %.300s", argv[0], code, bytes.TrimSpace(said.Bytes()))
}

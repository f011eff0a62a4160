package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// Detached is a process that outlives its starter.
type Detached struct {
	// Input is its standard input.
	Input *os.File
	// Output is its standard output, which Wait closes.
	Output *os.File
	cmd    *exec.Cmd
}

// Detach starts the program at an absolute path, out of reach of the signals
// that end this process. It takes the lifeline as its standard error: so the
// lifeline is held from before the start until the process is gone, with no
// gap, and keeps the last words of a crash. On Unix it inherits more from descriptor 3 on.
func Detach(path string, args []string, lifeline *os.File, more ...*os.File) (*Detached, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	defer theirOutput.Close()
	for _, attributes := range waysToDetach() {
		cmd := &exec.Cmd{
			Path: path, Args: append([]string{path}, args...), Env: CleanEnv(),
			// Any other folder could not be removed or unmounted while it runs.
			Dir:   filepath.VolumeName(path) + string(filepath.Separator),
			Stdin: theirs, Stdout: theirOutput, Stderr: lifeline, ExtraFiles: more, SysProcAttr: attributes,
		}
		if err = cmd.Start(); err == nil {
			return &Detached{Input: ours, Output: output, cmd: cmd}, nil
		}
	}
	return nil, errors.Join(err, ours.Close(), output.Close())
}

// Wait returns when the process has gone.
func (d *Detached) Wait() error {
	defer d.Output.Close()
	return d.cmd.Wait()
}

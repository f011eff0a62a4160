package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

const (
	// readTimeout ends a query before the host gives up on it.
	readTimeout = 50 * time.Second
	// writeTimeout leaves room for hooks and large checkouts.
	writeTimeout = 10 * time.Minute
	// indexPatience outlasts the moments for which an editor holds index.lock.
	indexPatience = 2 * time.Second
	pollInterval  = 10 * time.Millisecond

	maxStderrBytes = 16 << 10
)

// errEnough is how a reader of git's output stops it early without failing.
var errEnough = errors.New("enough output")

// runner is a way to start git. Its methods return changed copies.
type runner struct {
	client *Client
	dir    string
	env    []string
	// options come before the subcommand.
	options []string
	stdin   string
	// stderr, if set, keeps what git says even when it succeeds.
	stderr *tail
	// changes marks commands that write, and mayFetch those whose hooks are trusted with the network.
	changes, mayFetch bool
}

func (r runner) withEnv(entries ...string) runner {
	r.env = slices.Concat(r.env, entries)
	return r
}

// withConfig adds settings of the form key=value.
func (r runner) withConfig(settings ...string) runner {
	for _, s := range settings {
		r.options = slices.Concat(r.options, []string{"-c", s})
	}
	return r
}

// asUser keeps git from making up an address from the names of the user and the machine.
func (r runner) asUser() runner {
	if slices.ContainsFunc(r.env, func(entry string) bool { return strings.HasPrefix(entry, "EMAIL=") && entry != "EMAIL=" }) {
		return r
	}
	return r.withConfig("user.useConfigOnly=true")
}

func (r runner) withInput(stdin string) runner {
	r.stdin = stdin
	return r
}

func (r runner) writing() runner {
	r.changes = true
	return r
}

// start is the one place where git is started.
func (r runner) start(ctx context.Context, stdout io.Writer, args []string) error {
	program, err := r.client.program()
	if err != nil {
		return err
	}
	timeout := readTimeout
	if r.changes {
		timeout = writeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if !r.mayFetch {
		// An empty list of protocols also stops the lazy fetch of a git too old for GIT_NO_LAZY_FETCH.
		// git-lfs ignores that list, and version 3.3 starts ssh even when it has nothing to download.
		r = r.withEnv("GIT_ALLOW_PROTOCOL=", "GIT_SSH_COMMAND=false")
	}
	stderr := cmp.Or(r.stderr, &tail{})
	command := proc.Command{
		Path: program, Args: slices.Concat([]string{"--no-pager"}, r.options, args),
		Dir: r.dir, Env: r.env, Stdout: stdout, Stderr: stderr,
	}
	if r.stdin != "" {
		command.Stdin = strings.NewReader(r.stdin)
	}
	switch code, err := proc.Run(ctx, command); {
	case err != nil:
		return fault.FromOS(err, "git")
	case code != 0:
		return explain(&exitError{command: args[0], code: code, stderr: string(*stderr)})
	}
	return nil
}

// run is for commands whose output does not matter. It waits a little for a locked index.
func (r runner) run(ctx context.Context, args ...string) error {
	for deadline := time.Now().Add(indexPatience); ; time.Sleep(5 * pollInterval) {
		err := r.start(ctx, nil, args)
		if !said(err, indexLocked) || time.Now().After(deadline) {
			return err
		}
	}
}

// line is for commands whose output is short by nature.
func (r runner) line(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := r.start(ctx, &out, args)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// stream hands git's output to read while git runs. Unless read fails or
// returns errEnough, it must read to the end.
func (r runner) stream(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	output, input := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// So git's failure reaches read in place of io.EOF.
		_ = input.CloseWithError(r.start(ctx, input, args))
	}()
	err := read(bufio.NewReaderSize(output, 64<<10))
	stop()
	_ = output.Close() // Closing a pipe cannot fail.
	<-ended
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// records streams output whose records each end in a NUL.
func (r runner) records(ctx context.Context, visit func(record string) error, args ...string) error {
	return r.stream(ctx, func(out *bufio.Reader) error {
		for {
			record, err := nextField(out)
			if err == nil {
				err = visit(record)
			}
			if err != nil {
				return unlessEOF(err)
			}
		}
	}, args...)
}

func nextField(out *bufio.Reader) (string, error) {
	field, err := out.ReadString(0)
	return strings.TrimSuffix(field, "\x00"), err
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func nulTerminated(fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	return strings.Join(fields, "\x00") + "\x00"
}

// tail keeps the end of what is written to it, where git says why it stopped.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxStderrBytes):]
	return len(p), nil
}

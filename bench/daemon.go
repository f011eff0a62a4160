//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

// daemon starts a program that runs until its family of rows is done, and waits
// until its output matches ready. It returns the last group of that match.
func (l *lab) daemon(cmd *exec.Cmd, ready string) (*process, string, error) {
	log, err := os.CreateTemp(l.scratch, "log-")
	if err != nil {
		return nil, "", err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, "", err
	}
	p := &process{cmd: cmd, end: func() error { return cmd.Process.Signal(syscall.SIGTERM) }}
	l.running = append(l.running, p)
	pattern := regexp.MustCompile(ready)
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		printed, err := os.ReadFile(log.Name())
		if match := pattern.FindSubmatch(printed); match != nil {
			return p, string(match[len(match)-1]), nil
		} else if err != nil || time.Since(began) > patience {
			return nil, "", fmt.Errorf("%s did not start:\n%s", cmd, printed)
		}
	}
}

// site is a server over HTTP.
type site struct {
	// processes are all that work on a call, the one that listens first.
	processes     []*process
	origin, token string
}

func (l *lab) site(cmd *exec.Cmd) (site, error) {
	p, origin, err := l.daemon(cmd, `Connector URL: (\S+)/mcp\n`)
	return site{processes: []*process{p}, origin: origin}, err
}

// bare starts the SDK's own server for one revision.
func (l *lab) bare(revision string) (site, error) {
	return l.site(l.command(l.files, filepath.Join(l.cache, "bare"), fmt.Sprint("-stateless=", revision == currentRevision)))
}

// front is `gangway serve` or `gangway gateway`, with a state directory of its own and its owner's token.
type front struct {
	site
	// admin runs a command on that state directory.
	admin func(args ...string) (string, error)
}

func (l *lab) front(args ...string) (f front, err error) {
	command, err := l.installation()
	if err != nil {
		return f, err
	}
	f.admin = func(args ...string) (string, error) { return output(command(args...)) }
	if f.site, err = l.site(command(append(args, "--listen", "127.0.0.1:0")...)); err != nil {
		return f, err
	}
	f.token, err = f.admin("token", "create", "--account", "owner")
	return f, err
}

// installation makes commands of gangway that share a new state directory.
func (l *lab) installation() (func(args ...string) *exec.Cmd, error) {
	state, err := os.MkdirTemp(l.scratch, "state-")
	return func(args ...string) *exec.Cmd {
		return l.command(l.files, filepath.Join(l.cache, "gangway"), append(args, "--state-dir", state)...)
	}, err
}

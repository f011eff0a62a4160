//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// lab is the scratch space of one run. It lies beside the checkout, because
// the temporary folder may be in memory, where syncing costs nothing.
type lab struct {
	rounds         int
	cache, scratch string
	// files is a workspace for the rows that make their own.
	files string
	// tree is Go's source tree as a git repository, made on first use.
	tree    func() (string, error)
	running []*process
}

func newLab(cache string, rounds int) (*lab, error) {
	cache, err := filepath.Abs(cache)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(cache, "run-")
	if err != nil {
		return nil, err
	}
	l := &lab{rounds: rounds, cache: cache, scratch: scratch, files: filepath.Join(scratch, "files")}
	l.tree = sync.OnceValues(l.copyTree)
	return l, errors.Join(os.Mkdir(l.files, 0o755), os.Mkdir(filepath.Join(scratch, "home"), 0o755))
}

func (l *lab) close() {
	l.stopServers()
	if err := os.RemoveAll(l.scratch); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
}

func (l *lab) copyTree() (string, error) {
	goroot, err := output(exec.Command("go", "env", "GOROOT"))
	if err != nil {
		return "", err
	}
	tree := filepath.Join(l.scratch, "tree")
	if err := os.CopyFS(tree, os.DirFS(filepath.Join(goroot, "src"))); err != nil {
		return "", err
	}
	if err := l.commitAll(tree); err != nil {
		return "", err
	}
	// Otherwise the kernel would write the copy out during the measurements.
	syscall.Sync()
	return tree, nil
}

func (l *lab) commitAll(dir string) error {
	return l.git(dir, "init", "config gc.auto 0", "add .", "-c user.name=bench -c user.email=bench@example.com commit -qm start")
}

func (l *lab) git(dir string, commands ...string) error {
	for _, args := range commands {
		if _, err := output(l.command(dir, "git", strings.Fields(args)...)); err != nil {
			return err
		}
	}
	return nil
}

// command has a clean environment and an empty home, so every program has its default settings.
func (l *lab) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(l.scratch, "home"), "LANG=C.UTF-8"}
	return cmd
}

// gangway starts a server, which runs until its family of rows is done.
func (l *lab) gangway(workspace string) (*server, error) {
	return l.start(l.command(workspace, filepath.Join(l.cache, "gangway"), "stdio", "--workspace", workspace))
}

// filesystem does the same for server-filesystem.
func (l *lab) filesystem(workspace string) (*server, error) {
	return l.start(l.command(workspace, "node", filesystemPeer.script(l.cache), workspace))
}

func (l *lab) both(workspace string) (ours, theirs *server, err error) {
	if ours, err = l.gangway(workspace); err == nil {
		theirs, err = l.filesystem(workspace)
	}
	return ours, theirs, err
}

func (l *lab) start(cmd *exec.Cmd) (*server, error) {
	s, err := startServer(cmd)
	if err == nil {
		l.running = append(l.running, s.process)
	}
	return s, err
}

func (l *lab) stopServers() {
	for _, p := range l.running {
		p.stop()
	}
	l.running = nil
}

// describe names what the figures depend on.
func (l *lab) describe() string {
	version := func(program string) string {
		text, _ := output(l.command(l.scratch, program, "--version")) // A blank is all that a failure costs.
		first, _, _ := strings.Cut(text, "\n")
		return first
	}
	load, _, _ := strings.Cut(procField("/proc/loadavg", ""), " ")
	return fmt.Sprintf("%d cores (%s), load %s at the end; %s, %s, server-filesystem %s, Desktop Commander %s and Playwright MCP %s on Node.js %s; %d rounds.",
		runtime.NumCPU(), procField("/proc/cpuinfo", "model name\t:"), load, runtime.Version(), version("rg"),
		filesystemPeer.version, commanderPeer.version, playwrightPeer.version, version("node"), l.rounds)
}

// procField is the rest of the first line that starts with label, or "".
func procField(file, label string) string {
	content, _ := os.ReadFile(file) // A missing file has no such line.
	for line := range strings.Lines(string(content)) {
		if value, found := strings.CutPrefix(line, label); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

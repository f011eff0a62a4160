//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type server struct {
	*mcp.ClientSession
	process *os.Process
}

func (c *campaign) gangway(args ...string) *exec.Cmd {
	for _, dir := range c.workspaces {
		args = append(args, "--workspace", dir)
	}
	cmd := exec.Command(c.binary, append(args, "--state-dir", c.state,
		"--profile", c.profile, "--config", filepath.Join(c.dir, "config.toml"))...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(c.dir, "home")}
	return cmd
}

func (c *campaign) server(place int) *server {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.servers[place%serverCount]
}

func (c *campaign) startServers() (err error) {
	for place := range serverCount {
		if c.server(place) == nil {
			err = errors.Join(err, c.startServer(place))
		}
	}
	return err
}

func (c *campaign) startServer(place int) error {
	log, err := os.OpenFile(filepath.Join(c.dir, "servers.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := c.gangway("stdio")
	cmd.Stderr = log
	session, err := mcp.NewClient(&mcp.Implementation{Name: "campaign", Version: "1"}, nil).Connect(context.Background(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers[place] = &server{session, cmd.Process}
	return nil
}

func (c *campaign) killServer(place int) (pid int) {
	c.mu.Lock()
	s := c.servers[place]
	c.servers[place] = nil
	c.mu.Unlock()
	if s == nil {
		return 0
	}
	if pid = s.process.Pid; s.process.Kill() == nil {
		c.serverKills++
	} else {
		c.fail("a server died by itself")
	}
	_ = s.Close() // It reports the kill.
	return pid
}

func (c *campaign) killSupervisor(p process) bool {
	if !p.kill() {
		return false
	}
	c.supervisorKills++
	c.struck[filepath.Base(p.args[2])]++
	return true
}

type process struct {
	pid, parent  int
	started, dir string
	args         []string
}

func (p process) String() string { return strconv.Itoa(p.pid) + " " + strings.Join(p.args, " ") }

func inspect(pid int) (p process, alive bool) {
	// The places of the fields that follow the program's name; see proc_pid_stat(5).
	const parent, started = 1, 19
	folder := "/proc/" + strconv.Itoa(pid)
	stat, statErr := os.ReadFile(folder + "/stat")
	line, lineErr := os.ReadFile(folder + "/cmdline")
	dir, dirErr := os.Readlink(folder + "/cwd")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if errors.Join(statErr, lineErr, dirErr) != nil || len(fields) <= started {
		return p, false
	}
	p = process{pid: pid, started: fields[started], dir: dir, args: strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")}
	p.parent, _ = strconv.Atoi(fields[parent]) // The kernel wrote it.
	return p, true
}

func processes(wanted func(process) bool) (found []process) {
	entries, _ := os.ReadDir("/proc") // Whatever was read before an error is still of use.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := inspect(pid); alive && wanted(p) {
				found = append(found, p)
			}
		}
	}
	return found
}

// newest are the few processes that started last. A git is gone before all of /proc could be read.
func newest() (found []process) {
	load, _ := os.ReadFile("/proc/loadavg") // Then there is none.
	last, _ := strconv.Atoi(strings.TrimSpace(string(load[bytes.LastIndexByte(load, ' ')+1:])))
	for pid := last; pid > max(0, last-4); pid-- {
		if p, alive := inspect(pid); alive {
			found = append(found, p)
		}
	}
	return found
}

// kill looks again once it holds the process, so it cannot hit a stranger with the same id.
func (p process) kill() bool {
	held, err := os.FindProcess(p.pid)
	if err != nil {
		return false
	}
	defer func() { _ = held.Release() }()
	now, alive := inspect(p.pid)
	return alive && now.started == p.started && held.Kill() == nil
}

// supervisors are those that have a job.
func (c *campaign) supervisors() []process {
	return slices.DeleteFunc(c.supervisorsAndSpares(), func(p process) bool {
		_, err := os.Stat(filepath.Join(p.args[2], "manifest.json"))
		return err != nil
	})
}

// supervisorsAndSpares are those of this campaign's own state directory.
func (c *campaign) supervisorsAndSpares() []process {
	all := processes(func(p process) bool {
		return len(p.args) == 3 && p.args[1] == "supervise" && filepath.Dir(p.args[2]) == filepath.Join(c.state, "jobs")
	})
	// A step looks like its supervisor until it has started its program.
	return slices.DeleteFunc(slices.Clone(all), func(p process) bool {
		return slices.ContainsFunc(all, func(other process) bool { return other.pid == p.parent })
	})
}

// workers are the processes of jobs: nothing else runs in the scratch workspaces and worktrees.
func (c *campaign) workers() []process {
	return c.inside(func(p process) bool {
		return slices.Contains(c.workspaces, p.dir) || strings.HasPrefix(p.dir, c.state+".work/")
	})
}

// inside selects among the processes whose working directory lies in the scratch machine.
func (c *campaign) inside(wanted func(process) bool) []process {
	return processes(func(p process) bool { return strings.HasPrefix(p.dir, c.dir+"/") && wanted(p) })
}

//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// npmPeer is a pinned server from npm.
type npmPeer struct{ name, version, entry string }

var (
	filesystemPeer = npmPeer{"@modelcontextprotocol/server-filesystem", "2026.8.31", "dist/index.js"}
	commanderPeer  = npmPeer{"@wonderwhy-er/desktop-commander", "0.2.52", "dist/index.js"}
	playwrightPeer = npmPeer{"@playwright/mcp", "0.0.86", "cli.js"}
)

// prepare does all that needs the network, and returns the folder that holds the results.
func prepare() (string, error) {
	for _, program := range []string{"git", "rg", "node", "npm"} {
		if _, err := exec.LookPath(program); err != nil {
			return "", fmt.Errorf("%s is not on PATH; the benchmark needs git, ripgrep, Node.js and npm", program)
		}
	}
	module, err := output(exec.Command("go", "env", "GOMOD"))
	if err != nil {
		return "", err
	}
	root := filepath.Dir(module)
	cache := filepath.Join(root, ".cache", "bench")

	fmt.Fprintln(os.Stderr, "building gangway")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", cache+"/", "./cmd/gangway", "./bench/bare", "./bench/switched")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if _, err := output(build); err != nil {
		return "", err
	}
	return cache, errors.Join(filesystemPeer.install(cache), commanderPeer.install(cache), playwrightPeer.install(cache))
}

func (p npmPeer) install(cache string) error {
	if _, err := os.Stat(p.script(cache)); err == nil {
		return nil
	}
	fmt.Fprintln(os.Stderr, "installing", p.name)
	// With no scripts, since Desktop Commander's report the installation.
	_, err := output(exec.Command("npm", "install", "--prefix", p.prefix(cache), "--ignore-scripts", "--no-audit", "--no-fund", p.name+"@"+p.version))
	return err
}

func (p npmPeer) prefix(cache string) string {
	return filepath.Join(cache, filepath.Base(p.name)+"-"+p.version)
}

func (p npmPeer) script(cache string) string {
	return filepath.Join(p.prefix(cache), "node_modules", p.name, p.entry)
}

// output runs a command that must succeed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

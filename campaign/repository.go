//go:build linux

package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed worker.sh
var workerScript string

// repository is the folder of a scratch repository.
type repository string

func (r repository) path(name string) string { return filepath.Join(string(r), name) }

func (r repository) git(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"--no-optional-locks", "-C", string(r)}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func (r repository) script(text string) error {
	cmd := exec.Command("sh", "-ec", text)
	cmd.Dir, cmd.Env = string(r), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// Syncing makes git hold its locks for long enough to be killed with them.
const firstCommit = `git init -q -b main
git config user.name Campaign; git config user.email campaign@localhost; git config core.fsync reference,index
for name in staged unstaged both shared.txt; do echo committed >$name; done; echo ignored >.gitignore
git add .; git commit -qm Start`

const uncommittedWork = `for name in staged both added; do echo staged >>$name; git add $name; done
for name in unstaged both untracked ignored; do echo unstaged >>$name; done`

// uncommitted describes all that is in no commit.
func (r repository) uncommitted() string {
	var all []string
	for _, args := range [][]string{{"status", "--porcelain", "--ignored"}, {"diff"}, {"diff", "--cached"}, {"hash-object", "untracked", "ignored"}} {
		out, err := r.git(args...)
		all = append(all, fmt.Sprint(out, err))
	}
	return strings.Join(all, "\n")
}

func newDelegation(dir string, o options) (*delegation, error) {
	c, err := newCampaign(dir, o)
	if err != nil {
		return nil, err
	}
	at := func(name string) string { return filepath.Join(c.dir, name) }
	d := &delegation{campaign: c, dirty: repository(at("dirty")), clean: repository(at("clean")), seen: map[string]int{}}
	c.workspaces = []string{string(d.dirty), string(d.clean)}
	err = c.installWorker(workerScript, fmt.Sprintf(
		"toolsets = ['agents']\n[agents]\nmax_runs = 3\n[sandbox]\nwrite = [%q]\n[commands.sound]\nargv = ['test', '!', '-e', 'broken']\n", c.work))
	for _, r := range []repository{d.dirty, d.clean} {
		err = errors.Join(err, os.Mkdir(string(r), 0o755), r.script(firstCommit))
	}
	err = errors.Join(err, d.dirty.script(uncommittedWork))
	d.usersWork = d.dirty.uncommitted()
	return d, err
}

// installWorker makes a shell script the default worker. toml is the rest of the configuration.
func (c *campaign) installWorker(script, toml string) error {
	at := func(name string) string { return filepath.Join(c.dir, name) }
	// JSON is YAML too.
	adapter, err := json.Marshal(object{
		"schema": "engineering-cli-adapter/1", "id": "scripted", "name": "scripted", "adapter": "generic-cli",
		"command": "sh", "arguments": []string{at("work/worker.sh"), filepath.Join(c.work, logName)}, "working_directory": "${repo_root}",
		"prompt":  object{"transport": "stdin", "format": "engineering-worker/1"},
		"result":  object{"source": "stdout", "format": "json", "strategy": "last-json-object"},
		"process": object{"shell": false, "success_exit_codes": []int{0}},
	})
	for name, text := range map[string]string{
		"work/worker.sh": script, "adapter.yaml": string(adapter),
		"profiles.yaml": fmt.Sprintf("schema: engineering-worker-profiles/1\ndefault_profile: scripted\nprofiles:\n  scripted: {adapter: generic-cli, manifest: %q}\n", at("adapter.yaml")),
		"config.toml":   fmt.Sprintf("worker_profiles = %q\n%s", at("profiles.yaml"), toml),
	} {
		err = errors.Join(err, os.WriteFile(at(name), []byte(text), 0o644))
	}
	return err
}

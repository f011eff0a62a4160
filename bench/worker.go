//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const completed = `{"protocol":"engineering-worker/1","outcome":"completed","summary":"Done.","changed_files":[],"validation":[],"known_limitations":[],"exit_code":0}`

// delegating starts a server whose worker runs some shell text and reports success.
func (l *lab) delegating(workspace, script string) (*server, error) {
	dir, err := os.MkdirTemp(l.scratch, "worker-")
	if err != nil {
		return nil, err
	}
	// JSON is YAML too.
	save := func(name string, content object) error {
		text, err := json.Marshal(content)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	if err := errors.Join(save("adapter.yaml", object{
		"schema": "engineering-cli-adapter/1", "id": "script", "name": "script", "adapter": "generic-cli",
		"command": "/bin/sh", "arguments": []string{"-c", "cat >/dev/null; " + script + "; echo '" + completed + "'"}, "working_directory": "${repo_root}",
		"prompt":  object{"transport": "stdin", "format": "engineering-worker/1"},
		"result":  object{"source": "stdout", "format": "json", "strategy": "last-json-object"},
		"process": object{"shell": false, "success_exit_codes": []int{0}},
	}), save("profiles.yaml", object{
		"schema": "engineering-worker-profiles/1", "default_profile": "script",
		"profiles": object{"script": object{"adapter": "generic-cli", "manifest": filepath.Join(dir, "adapter.yaml")}},
	})); err != nil {
		return nil, err
	}
	return l.start(l.command(workspace, filepath.Join(l.cache, "gangway"), "stdio", "--workspace", workspace,
		"--toolsets", "agents", "--worker-profiles", filepath.Join(dir, "profiles.yaml")))
}

// runTask takes a task from its creation until it is completed, with only the one file changed.
func (s *server) runTask(isolation, changed string) (began, ended time.Time, err error) {
	var reply struct {
		Task struct {
			ID       string `json:"task_id"`
			Status   string
			Evidence struct {
				Observed struct {
					Changed []string `json:"changed_files"`
				} `json:"runner_observed"`
			}
		}
	}
	began = time.Now()
	text, _, err := s.call("create_task", object{"goal": "Edit a file.", "allowed_scope": []string{changed}, "isolation": isolation, "start": true})
	for err == nil {
		ended = time.Now()
		if err = json.Unmarshal([]byte(text), &reply); err != nil || reply.Task.Status != "running" {
			break
		}
		text, _, err = s.call("get_task", object{"task_id": reply.Task.ID, "wait_ms": 50_000})
	}
	if got := reply.Task.Evidence.Observed.Changed; err == nil && (reply.Task.Status != "completed" || len(got) != 1 || got[0] != changed) {
		err = fmt.Errorf("the task did not complete with a change to %s: %s", changed, text)
	}
	return began, ended, err
}

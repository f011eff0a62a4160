//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const manyEvents = 10_000

// chattyAgent speaks Claude Code's stream-json. It says 1 KiB many times, and
// then asks for an approval, so that its supervisor is still there to be measured.
const chattyAgent = `read -r prompt
echo '{"type":"system","subtype":"init","session_id":"bench"}'
text=$(head -c 1024 /dev/zero | tr '\0' x)
yes '{"type":"assistant","message":{"content":[{"type":"text","text":"'$text'"}]}}' | head -n %d
echo '{"type":"control_request","request_id":"1","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"true"}}}'
read -r answer`

type chattyTask struct {
	Task struct {
		ID string `json:"task_id"`
	}
	Run struct {
		JobID  string `json:"job_id"`
		Status string
	}
}

func measureEvents(l *lab) (_ []row, err error) {
	s, err := l.chattyServer()
	if err != nil {
		return nil, err
	}
	task, err := s.chattyTask("create_task", object{"goal": "Talk.", "start": true})
	if err != nil {
		return nil, err
	}
	id := task.Task.ID
	defer func() {
		_, cancelErr := s.chattyTask("update_task", object{"task_id": id, "action": "cancel"})
		err = errors.Join(err, cancelErr)
	}()
	if task, err = s.chattyTask("get_task", object{"task_id": id, "wait_ms": time.Minute.Milliseconds()}); err != nil || task.Run.Status != "waiting_for_approval" {
		return nil, errors.Join(err, fmt.Errorf("the run is %s", task.Run.Status))
	}
	peak, err := memoryOf(s.supervisorOf(task.Run.JobID), "VmHWM")
	if err != nil {
		return nil, err
	}
	const pageLength = 40
	page := func(after int) trial {
		return func() (sample, error) {
			text, took, err := s.call("read_task_output", object{"task_id": id, "after_event_id": after, "limit": pageLength})
			if got := strings.Count(text, `"agent.message"`); err == nil && got != pageLength {
				err = fmt.Errorf("%d messages came after event %d", got, after)
			}
			return took, err
		}
	}
	// Two events come before the messages.
	last := row{work: "Read the last page of 10,000 events", peer: "Gangway, the first page", unit: ms, limit: 1.5}
	err = last.compare(10*l.rounds, page(2+manyEvents-pageLength), page(2))
	return []row{{work: "Peak memory of a run's supervisor, after 10,000 events", unit: mib, limit: 100, ours: []sample{peak}}, last}, err
}

func (l *lab) chattyServer() (*server, error) {
	repo, profiles := filepath.Join(l.scratch, "chatty"), filepath.Join(l.scratch, "chatty.yaml")
	// JSON is YAML too.
	encoded, err := json.Marshal(object{"schema": "engineering-worker-profiles/1", "default_profile": "chatty", "profiles": object{
		"chatty": object{"adapter": "claude", "command": "sh", "arguments": []string{"-c", fmt.Sprintf(chattyAgent, manyEvents), "chatty"}},
	}})
	if err = errors.Join(err, os.Mkdir(repo, 0o755), os.WriteFile(profiles, encoded, 0o644)); err != nil {
		return nil, err
	}
	for _, args := range []string{"init", "-c user.name=bench -c user.email=bench@example.com commit -qm start --allow-empty"} {
		if _, err := output(l.command(repo, "git", strings.Fields(args)...)); err != nil {
			return nil, err
		}
	}
	cmd := l.command(repo, filepath.Join(l.cache, "gangway"), "stdio", "--toolsets", "agents", "--worker-profiles", profiles)
	// So that every event is searched for a secret.
	cmd.Env = append(cmd.Env, "ANTHROPIC_API_KEY=bench-key-0123456789")
	return l.start(cmd)
}

func (s *server) chattyTask(tool string, arguments object) (task chattyTask, err error) {
	text, _, err := s.call(tool, arguments)
	if err == nil {
		err = json.Unmarshal([]byte(text), &task)
	}
	return task, err
}

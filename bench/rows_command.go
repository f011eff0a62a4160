//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// jobReply is what the rows look at in a job's result.
type jobReply struct {
	JobID                   string `json:"job_id"`
	Status, Sandbox, Stdout string
	StdoutBytes             int64 `json:"stdout_bytes"`
}

// job calls a tool whose job must have the given status, inside a sandbox.
func (s *server) job(tool string, arguments object, status string) (jobReply, sample, error) {
	var reply jobReply
	text, took, err := s.call(tool, arguments)
	if err == nil {
		err = json.Unmarshal([]byte(text), &reply)
	}
	switch {
	case err != nil:
	case reply.Status != status:
		err = fmt.Errorf("%s: the job is not %s: %.300s", tool, status, text)
	case reply.Sandbox != "bubblewrap" && reply.Sandbox != "landlock":
		err = fmt.Errorf("%s: the job's sandbox is %q; see gangway doctor", tool, reply.Sandbox)
	}
	return reply, took, err
}

func (s *server) runTrue() (sample, error) {
	_, took, err := s.job("run_command", object{"command": "true"}, "succeeded")
	return took, err
}

func measureCommand(l *lab) ([]row, error) {
	tree, err := l.tree()
	if err != nil {
		return nil, err
	}
	ours, ourErr := l.gangway(tree)
	theirs, theirErr := l.commander(tree)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return nil, err
	}
	start := func(command string) (string, sample, error) {
		return theirs.call("start_process", object{"command": command, "timeout_ms": 5000})
	}
	// Its reply to true is the same whether or not anything ran.
	if text, _, err := start("echo $((6 * 7))th"); err != nil || !strings.Contains(text, "42th") {
		return nil, errors.Join(fmt.Errorf("%s runs no command: %.200q", desktopCommander, text), err)
	}
	reply, _, err := ours.job("run_command", object{"command": "true"}, "succeeded")
	if err != nil {
		return nil, err
	}
	theirTrue := func() (sample, error) {
		_, took, err := start("true")
		return took, err
	}
	single := row{work: "Run `true` (only ours is durable, and in " + reply.Sandbox + ")", peer: desktopCommander, unit: ms, limit: 0.5}
	if err := single.compare(10*l.rounds, ours.withPause(1, ours.runTrue), theirs.withPause(1, theirTrue)); err != nil {
		return nil, err
	}
	burst := row{work: "The same, ten times back to back, per call", peer: desktopCommander, unit: ms}
	err = burst.compare(l.rounds, ours.withPause(10, ours.runTrue), theirs.withPause(10, theirTrue))
	return []row{single, burst}, err
}

// thinking stands for a model's time between calls. In it the work that either
// server does after a reply ends, so that it slows neither side's next sample.
const thinking = 200 * time.Millisecond

// withPause gives the mean time of some calls in a row, between two pauses. Its CPU time is all
// that the server has used since its last sample, during the pauses too.
func (s *server) withPause(calls int, call trial) trial {
	time.Sleep(thinking)
	counted := s.cpuWithChildren()
	return func() (mean sample, err error) {
		for range calls {
			took, err := call()
			if err != nil {
				return sample{}, err
			}
			mean.value += took.value / float64(calls)
		}
		time.Sleep(thinking)
		now := s.cpuWithChildren()
		mean.cpu, counted = now-counted, now
		return mean, nil
	}
}

// cpuWithChildren adds the processes that a server has reaped, and so a spare
// supervisor once it has had its job. /proc gives those in coarse ticks, which is enough for a total.
func (s *server) cpuWithChildren() float64 {
	const millisecondsPerTick = 10
	var user, system float64
	stat := procField(fmt.Sprintf("/proc/%d/stat", s.cmd.Process.Pid), "")
	if fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]); len(fields) > 14 {
		_, _ = fmt.Sscan(fields[13]+" "+fields[14], &user, &system) // The kernel wrote them.
	}
	return milliseconds(s.cpuTime()) + (user+system)*millisecondsPerTick
}

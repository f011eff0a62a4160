//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	soundLine  = "l.len--"
	brokenLine = "l.len -= 2"
	// suspect is all that the script knows of the bug at the start.
	suspect   = "func (l *List) remove"
	brokenGo  = "list/list.go"
	repairLog = "Fix the length after a removal"
	// readLines is how much is read from the hit on.
	readLines = 20
)

// measureTokens has each server find, fix, test and commit one bug, in the fewest calls that its tools allow.
func measureTokens(l *lab) ([]row, error) {
	count, err := newTokenCounter()
	if err != nil {
		return nil, err
	}
	ours, ourErr := l.repair("ours", l.gangway, count, repairWithGangway)
	theirs, theirErr := l.repair("peer", l.commander, count, repairWithCommander)
	files, filesErr := l.filesystem(l.files)
	if err := errors.Join(ourErr, theirErr, filesErr); err != nil {
		return nil, err
	}
	filesList, err := files.listingTokens(count)
	counted := func(work, peer, unit string, our, their int) row {
		return row{work: work, peer: peer, unit: unit, ours: []sample{{value: float64(our)}}, theirs: []sample{{value: float64(their)}}}
	}
	return []row{
		counted("Find, edit, test and commit", desktopCommander, "calls", ours.calls, theirs.calls),
		counted("Its requests and replies", desktopCommander, "tokens", ours.tokens, theirs.tokens),
		counted("The tool list and instructions", desktopCommander, "tokens", ours.listing, theirs.listing),
		counted("The same, beside a server that cannot search or run", serverFilesystem, "tokens", ours.listing, filesList),
	}, err
}

// repairing is one server's attempt, and what a model would have written and read in it.
type repairing struct {
	server                 *server
	count                  tokenCounter
	dir, goTest            string
	calls, tokens, listing int
}

func (l *lab) repair(name string, start func(string) (*server, error), count tokenCounter, script func(*repairing) error) (*repairing, error) {
	goroot, err := output(exec.Command("go", "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	// Desktop Commander's login shell drops Go from PATH, so both sides name it in full.
	r := &repairing{count: count, dir: filepath.Join(l.scratch, name), goTest: filepath.Join(goroot, "bin", "go") + " test ./..."}
	sound, err := l.seedBug(r.dir, goroot)
	if err != nil {
		return nil, err
	}
	if r.server, err = start(r.dir); err != nil {
		return nil, err
	}
	if r.listing, err = r.server.listingTokens(count); err != nil {
		return nil, err
	}
	if err := script(r); err != nil {
		return nil, err
	}
	committed, err := output(l.command(r.dir, "git", "show", "HEAD:"+brokenGo))
	if err == nil && committed != strings.TrimSpace(sound) {
		err = errors.New("the commit does not hold the repair")
	}
	return r, err
}

// seedBug commits Go's container packages with one wrong line, and returns that file as it should be.
func (l *lab) seedBug(dir, goroot string) (sound string, err error) {
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(goroot, "src", "container"))); err != nil {
		return "", err
	}
	source, err := os.ReadFile(filepath.Join(dir, brokenGo))
	if err = errors.Join(err,
		os.WriteFile(filepath.Join(dir, brokenGo), []byte(strings.Replace(string(source), soundLine, brokenLine, 1)), 0o644),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/container\n\ngo 1.26\n"), 0o644),
	); err != nil {
		return "", err
	}
	return string(source), errors.Join(l.commitAll(dir), l.git(dir, "config user.name bench", "config user.email bench@example.com"))
}

// ask counts a call, and returns the groups of a pattern that the reply's text must match.
func (r *repairing) ask(tool string, arguments object, pattern string) ([]string, error) {
	text, err := r.say(tool, arguments)
	groups := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if err == nil && groups == nil {
		err = fmt.Errorf("the reply to %s lacks %s: %.500s", tool, pattern, text)
	}
	return groups, err
}

func (r *repairing) say(tool string, arguments object) (string, error) {
	var result struct{ Content []struct{ Text string } }
	if _, err := r.server.request("tools/call", object{"name": tool, "arguments": arguments}, &result); err != nil {
		return "", err
	}
	request, err := json.Marshal(arguments)
	var reply strings.Builder
	for _, block := range result.Content {
		reply.WriteString(block.Text + "\n")
	}
	// The scratch folder's long name is no fault of a server that needs absolute paths.
	r.tokens += r.count(strings.ReplaceAll(tool+string(request)+reply.String(), r.dir, "/src/app"))
	r.calls++
	return reply.String(), err
}

// warm fills Go's build cache, uncounted, so that neither side's test outlasts its wait.
func (r *repairing) warm(tool string, arguments object) error {
	for range 5 {
		if text, _, err := r.server.call(tool, arguments); err != nil || strings.Contains(text, "container/ring") {
			return err
		}
	}
	return errors.New("the packages did not build in time")
}

const (
	warmCache   = " -run ^$"
	testsPassed = `ok\s.{0,4}example.com/container/list`
)

func repairWithGangway(r *repairing) error {
	if err := r.warm("run_command", object{"command": r.goTest + warmCache, "wait_ms": 50_000}); err != nil {
		return err
	}
	hit, err := r.ask("search_text", object{"query": suspect}, `(?m)^(\S+):(\d+):`)
	if err != nil {
		return err
	}
	path := hit[1]
	line, _ := strconv.Atoi(hit[2]) // The pattern takes only digits.
	return r.inOrder(
		step{"read_file", object{"path": path, "start_line": line, "end_line": line + readLines - 1}, brokenLine},
		step{"edit_file", object{"path": path, "edits": []object{{"old_text": brokenLine, "new_text": soundLine}}}, soundLine},
		step{"run_command", object{"command": r.goTest}, testsPassed},
		step{"git_commit", object{"message": repairLog, "paths": []string{path}}, `"commit"`},
	)
}

func repairWithCommander(r *repairing) error {
	shell := func(command string, wait int) object {
		return object{"command": "cd " + r.dir + "; " + command, "timeout_ms": wait}
	}
	if err := r.warm("start_process", shell(r.goTest+warmCache, 50_000)); err != nil {
		return err
	}
	found, err := r.say("start_search", object{"path": r.dir, "pattern": suspect, "searchType": "content", "literalSearch": true, "contextLines": 0})
	if err != nil {
		return err
	}
	place := regexp.MustCompile(`(/\S+\.go):(\d+)`)
	hit := place.FindStringSubmatch(found)
	// Its search may answer before it has a result, and is then asked once more, after a model's pause.
	if session := regexp.MustCompile(`search_\w+`).FindString(found); hit == nil {
		time.Sleep(thinking)
		if hit, err = r.ask("get_more_search_results", object{"sessionId": session}, place.String()); err != nil {
			return err
		}
	}
	path := hit[1]
	line, _ := strconv.Atoi(hit[2]) // The pattern takes only digits.
	return r.inOrder(
		step{"read_file", object{"path": path, "offset": line - 1, "length": readLines}, brokenLine},
		step{"edit_block", object{"file_path": path, "old_string": brokenLine, "new_string": soundLine}, soundLine},
		step{"start_process", shell(r.goTest, 30_000), testsPassed},
		step{"start_process", shell(fmt.Sprintf("git commit -m '%s' %s", repairLog, brokenGo), 30_000), "1 file changed"},
	)
}

// step is a call, and a pattern that its reply must match.
type step struct {
	tool      string
	arguments object
	shows     string
}

func (r *repairing) inOrder(steps ...step) error {
	for _, s := range steps {
		if _, err := r.ask(s.tool, s.arguments, s.shows); err != nil {
			return err
		}
	}
	return nil
}

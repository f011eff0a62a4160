package agent

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gangway/internal/fault"
)

// resultFinder picks a worker's result out of output of any length.
type resultFinder struct {
	event *FinalEvent
	last  []byte
	// tooLarge says that something after last may have been the result, and was too long to read.
	tooLarge bool
}

// withoutBOM also reads the UTF-16 that Windows PowerShell writes.
func withoutBOM(output io.Reader) io.Reader {
	return transform.NewReader(output, unicode.BOMOverride(transform.Nop))
}

func (f *resultFinder) scan(output io.Reader) {
	reader := bufio.NewReaderSize(withoutBOM(output), 64<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) == 0 {
			if start := bytes.IndexByte(part, '{'); start < 0 {
				part = nil
			} else {
				part = part[start:]
			}
		}
		if len(line) <= maxLineBytes {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > maxLineBytes {
			f.tooLarge = true
		} else if len(line) > 0 && f.matches(line) {
			f.last, f.tooLarge, line = line, false, f.last
		}
		if line = line[:0]; err != nil {
			return
		}
	}
}

func (f *resultFinder) matches(line []byte) bool {
	if f.event == nil {
		return json.Valid(line)
	}
	var fields map[string]json.RawMessage
	var mark string
	return json.Unmarshal(line, &fields) == nil && json.Unmarshal(fields[f.event.Field], &mark) == nil && mark == f.event.Equals
}

// takeFile reads one JSON value, which may span lines, or else JSON lines.
func (f *resultFinder) takeFile(file io.Reader) {
	content, _ := io.ReadAll(io.LimitReader(withoutBOM(file), maxLineBytes+1)) // What is cut short does not parse.
	switch {
	case len(content) > maxLineBytes:
		f.tooLarge = true
	case json.Valid(content):
		f.last = content
	case f.event != nil:
		f.scan(bytes.NewReader(content))
	}
}

func (f *resultFinder) result() (Result, error) {
	if f.tooLarge {
		return Result{}, oversized()
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(f.last, &fields) != nil {
		return Result{}, invalidResult("there is no JSON object where its manifest says")
	}
	var protocol string
	if json.Unmarshal(fields["protocol"], &protocol) != nil || protocol != WorkerProtocol {
		return Result{}, invalidResult("protocol must be %q", WorkerProtocol)
	}
	if f.event != nil && !slices.Contains(requiredResultKeys(), f.event.Field) {
		delete(fields, f.event.Field)
	}
	claims, err := decodeClaims(fields)
	if len(claims.Summary) > MaxResultBytes {
		return Result{}, oversized()
	}
	return Result{Text: claims.Summary, Claims: claims}, err
}

func requiredResultKeys() []string {
	return []string{"protocol", "outcome", "summary", "changed_files", "validation", "known_limitations", "exit_code"}
}

func decodeClaims(fields map[string]json.RawMessage) (c Claims, _ error) {
	if fields["task"] != nil || fields["request_id"] != nil {
		return c, invalidResult("it repeats the request")
	}
	targets := map[string]any{
		"protocol": new(string), "outcome": &c.Outcome, "summary": &c.Summary, "changed_files": &c.ChangedFiles,
		"validation": &c.Validation, "known_limitations": &c.KnownLimitations, "exit_code": &c.ExitCode,
		"blocked_reason": &c.BlockedReason, "blocker_classification": &c.BlockerClassification,
		"implementation_complete": &c.ImplementationComplete, "git": &c.Git, "environment": &c.Environment,
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if targets[key] == nil {
			return c, invalidResult("it has the unknown key %.64q", key)
		} else if json.Unmarshal(fields[key], targets[key]) != nil {
			return c, invalidResult("%s has the wrong type", key)
		}
	}
	for _, key := range requiredResultKeys() {
		if fields[key] == nil || string(fields[key]) == "null" {
			return c, invalidResult("%s is missing", key)
		}
	}
	c.BlockerClassification = strings.ToLower(c.BlockerClassification)
	if problem := c.formProblem(); problem != "" {
		return c, invalidResult("%s", problem)
	}
	return c, nil
}

func (c Claims) formProblem() string {
	const blockerReasons = `code test_failure validation_environment permission tool_failure external_dependency
		scope_conflict plan_conflict decision_required context_stale repository_diverged other`
	completed := c.Outcome == OutcomeCompleted
	switch {
	case !completed && c.Outcome != OutcomeBlocked:
		return "outcome must be completed or blocked"
	case c.Summary == "":
		return "summary is empty"
	case c.ExitCode < 0:
		return "exit_code is negative"
	case c.BlockerClassification != "" && !slices.Contains(strings.Fields(blockerReasons), c.BlockerClassification):
		return "blocker_classification is not a blocker's reason"
	case completed && c.ImplementationComplete != nil && !*c.ImplementationComplete:
		return "it is completed, but implementation_complete is false"
	}
	for i, check := range c.Validation {
		switch {
		case check.Command == "" || !slices.Contains([]string{"passed", "failed", "not_run"}, check.Status):
			return fmt.Sprintf("validation[%d] needs a command, and the status passed, failed or not_run", i)
		case completed && check.Status == "failed":
			return fmt.Sprintf("it is completed, but validation[%d] failed", i)
		}
	}
	return ""
}

func invalidResult(format string, args ...any) *fault.Error {
	return fault.New(fault.ProtocolError, ReasonProtocol, "The worker gave no valid %s result: %s.", WorkerProtocol, fmt.Sprintf(format, args...)).
		WithHint("Its changes are still on disk. Resume the task, or ask the owner to check the worker against its manifest.")
}

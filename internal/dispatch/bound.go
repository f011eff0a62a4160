package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/telemetry"
	"gangway/internal/tool"
)

const maxMessageRunes = 2000

// checkSize is the backstop for a handler that failed to bound its reply.
func checkSize(result tool.Result) error {
	if size := result.Size(); size > tool.MaxReplyBytes+tool.DefaultReplyBytes {
		return fmt.Errorf("the handler returned %d bytes", size)
	}
	return nil
}

// present makes an error fit for the caller, and logs the cause that it leaves out.
func (d *Dispatcher) present(err error, record *telemetry.Call) *fault.Error {
	coded := *fault.From(err)
	if cause := errors.Unwrap(&coded); cause != nil {
		log := d.Log.Debug
		if coded.Code == fault.Internal || coded.Code == fault.Unavailable || coded.Code == fault.IntegrityError {
			log = d.Log.Error
		}
		log("call failed", "call", record.ID, "tool", record.Tool, "reason", coded.Details.Reason, "cause", cause)
	}
	coded.Message, coded.Hint = d.scrub(coded.Message), d.scrub(coded.Hint)
	if len(coded.Details.Path) > maxMessageRunes {
		coded.Details.Path = ""
	}
	return &coded
}

// scrub replaces the host paths that reach a message by way of another
// program's words, such as git's.
func (d *Dispatcher) scrub(text string) string {
	longestFirst := slices.SortedFunc(maps.Keys(d.HostPaths), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, path := range longestFirst {
		text = replaceWhole(text, path, d.HostPaths[path])
	}
	return fmt.Sprintf("%.*s", maxMessageRunes, text)
}

// replaceWhole leaves path alone where it is only the tail of a longer one:
// a workspace at /app says nothing about "src/app".
func replaceWhole(text, path, label string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, path)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if written := out.String(); written == "" || strings.ContainsAny(written[len(written)-1:], " \t\n'\"`(=:") {
			out.WriteString(label)
		} else {
			out.WriteString(path)
		}
		text = after
	}
}

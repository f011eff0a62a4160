package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"

	"gangway/internal/browser/devtools"
	"gangway/internal/charset"
)

const (
	keptMessages = 200
	// A message is stored well past what is shown, so that no secret is cut before it is masked.
	storedMessage = 8 << 10
	shownMessage  = 1 << 10
)

// console holds the latest errors and warnings of a tab.
type console struct {
	messages []message
	// errors counts those of the present page.
	errors int
}

type message struct {
	level, text, source string
	line                int64
	repeats             int
	earlier             bool
}

func (c *console) add(m message) {
	if m.level == "error" {
		c.errors++
	}
	m.text, m.source = strings.Clone(charset.Clip(m.text, storedMessage)), strings.Clone(charset.Clip(m.source, storedMessage))
	if n := len(c.messages); n > 0 {
		last := &c.messages[n-1]
		if m.repeats = last.repeats; m == *last {
			last.repeats++
			return
		}
	}
	m.repeats = 0
	c.messages = append(c.messages[max(0, len(c.messages)+1-keptMessages):], m)
}

func (c *console) newPage() {
	c.errors = 0
	for i := range c.messages {
		c.messages[i].earlier = true
	}
}

func (t *Tab) followConsole(session *devtools.Session) {
	on(t, session, runtime.ConsoleAPICalled, func(e runtime.EventConsoleAPICalled) {
		level := string(e.Type)
		if e.Type == runtime.ConsoleAPICalledTypeAssert {
			level = "error"
		}
		if level != "error" && level != "warning" {
			return
		}
		m := message{level: level, text: formatted(e.Args)}
		if e.StackTrace != nil && len(e.StackTrace.CallFrames) > 0 {
			m.source, m.line = e.StackTrace.CallFrames[0].URL, e.StackTrace.CallFrames[0].LineNumber+1
		}
		t.console.add(m)
	})
	on(t, session, runtime.ExceptionThrown, func(e runtime.EventExceptionThrown) {
		thrown := e.ExceptionDetails
		t.console.add(message{level: "error", text: exceptionText(thrown), source: thrown.URL, line: thrown.LineNumber + 1})
	})
	on(t, session, log.EntryAdded, func(e log.EventEntryAdded) {
		// The browser asks for an icon whether or not the page names one.
		if level := string(e.Entry.Level); (level == "error" || level == "warning") && !strings.HasSuffix(e.Entry.URL, "/favicon.ico") {
			t.console.add(message{level: level, text: e.Entry.Text, source: e.Entry.URL})
		}
	})
	devtools.Send(session, runtime.Enable, struct{}{})
	devtools.Send(session, log.Enable, struct{}{})
}

func exceptionText(thrown *runtime.ExceptionDetails) string {
	if thrown.Exception == nil || !strings.HasPrefix(thrown.Text, "Uncaught") || strings.Contains(thrown.Text, ":") {
		return thrown.Text
	}
	return thrown.Text + " " + printed(thrown.Exception)
}

// formatted joins the arguments of a console call, filling in %s and its kin.
func formatted(args []*runtime.RemoteObject) string {
	if len(args) == 0 {
		return ""
	}
	var out strings.Builder
	format, rest := printed(args[0]), args[1:]
	for len(rest) > 0 {
		before, after, found := strings.Cut(format, "%")
		if !found || after == "" {
			break
		}
		out.WriteString(before)
		if !strings.ContainsAny(after[:1], "sdifoOc") {
			out.WriteString("%")
			format = after
			continue
		}
		if after[0] != 'c' {
			out.WriteString(printed(rest[0]))
		}
		format, rest = after[1:], rest[1:]
	}
	out.WriteString(format)
	for _, arg := range rest {
		out.WriteString(" " + printed(arg))
	}
	return out.String()
}

func printed(object *runtime.RemoteObject) string {
	var text string
	if object.Type == "string" && json.Unmarshal(object.Value, &text) == nil {
		return text
	}
	if object.Preview == nil || object.Subtype != "" && object.Subtype != "array" {
		return cmp.Or(object.Description, string(object.Value), string(object.Type))
	}
	var parts []string
	for _, property := range object.Preview.Properties {
		value := cmp.Or(property.Value, string(property.Type))
		// The browser cuts the middle out of a long string, and half a secret would not be masked.
		if strings.Contains(value, "…") {
			value = "…"
		}
		parts = append(parts, property.Name+": "+value)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func (t *Tab) consoleErrors() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.console.errors
}

// consoleText lists the errors and warnings, oldest first.
func (t *Tab) consoleText() string {
	t.mu.Lock()
	messages := append([]message(nil), t.console.messages...)
	t.mu.Unlock()
	hide := t.masker()
	var out strings.Builder
	for _, m := range messages {
		if m.earlier {
			out.WriteString("(earlier page) ")
		}
		out.WriteString(m.level + ": " + strings.ReplaceAll(charset.Clip(hide(m.text), shownMessage), "\n", "\n "))
		if m.source != "" && !strings.Contains(m.text, m.source) {
			out.WriteString(" at " + charset.Clip(hide(m.source), longestName))
			if m.line > 0 {
				fmt.Fprintf(&out, ":%d", m.line)
			}
		}
		if m.repeats > 0 {
			fmt.Fprintf(&out, " (%d times)", m.repeats+1)
		}
		out.WriteString("\n")
	}
	return out.String()
}

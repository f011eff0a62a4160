//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// formField is a control, by role and name, and what goes into it.
type formField struct{ role, name, value, ref string }

// browserTools words each step for one server.
type browserTools struct {
	navigate     func(url string) (string, object)
	snapshot     func() (string, object)
	search       func(text string) (string, object)
	click        func(ref string) (string, object)
	enter        func(ref, text string, submit bool) (string, object)
	fillForm     func([]formField) (string, object)
	acceptDialog func() (string, object)
	// ref is the pattern of an element's line, given its role and name.
	ref string
}

func gangwayTools(tab string) browserTools {
	act := func(action string, arguments object) (string, object) {
		arguments["tab_id"], arguments["action"] = tab, action
		return "browser_act", arguments
	}
	return browserTools{
		navigate: func(url string) (string, object) { return act("navigate", object{"url": url}) },
		snapshot: func() (string, object) { return "browser_read", object{"tab_id": tab} },
		search:   func(text string) (string, object) { return "browser_read", object{"tab_id": tab, "filter": text} },
		click:    func(ref string) (string, object) { return act("click", object{"ref": ref}) },
		enter: func(ref, text string, submit bool) (string, object) {
			return act("fill", object{"ref": ref, "value": text, "submit": submit})
		},
		fillForm: func(fields []formField) (string, object) {
			var list []object
			for _, f := range fields {
				list = append(list, object{"ref": f.ref, "value": f.value})
			}
			return act("fill_form", object{"fields": list})
		},
		acceptDialog: func() (string, object) { return act("accept_dialog", object{}) },
		ref:          `(e\d+) %s "%s"`,
	}
}

func playwrightTools() browserTools {
	return browserTools{
		navigate: func(url string) (string, object) { return "browser_navigate", object{"url": url} },
		snapshot: func() (string, object) { return "browser_snapshot", object{} },
		search:   func(text string) (string, object) { return "browser_find", object{"text": text} },
		click:    func(ref string) (string, object) { return "browser_click", object{"target": ref} },
		enter: func(ref, text string, submit bool) (string, object) {
			return "browser_type", object{"target": ref, "text": text, "submit": submit}
		},
		fillForm: func(fields []formField) (string, object) {
			var list []object
			for _, f := range fields {
				list = append(list, object{"target": f.ref, "name": f.name, "type": f.role, "value": f.value})
			}
			return "browser_fill_form", object{"fields": list}
		},
		acceptDialog: func() (string, object) { return "browser_handle_dialog", object{"accept": true} },
		ref:          `%s "%s".*?\[ref=(\w+)\]`,
	}
}

// browserUser stands in for a model. It knows only what replies have shown since the task began,
// and reads again only when they lack what it needs. Its first error ends the task.
type browserUser struct {
	browserTools
	server *server

	seen        string
	time, bytes float64
	err         error
}

func (u *browserUser) call(tool string, arguments object) {
	if u.err != nil {
		return
	}
	var raw json.RawMessage
	var result struct {
		Content           []struct{ Text string }
		StructuredContent struct{ Changes string }
		IsError           bool
	}
	took, err := u.server.request("tools/call", object{"name": tool, "arguments": arguments}, &raw)
	if u.err = err; err != nil {
		return
	}
	if u.err = json.Unmarshal(raw, &result); result.IsError || len(result.Content) == 0 {
		u.err = fmt.Errorf("%s %v failed: %.500s", tool, arguments, raw)
		return
	}
	u.time, u.bytes = u.time+took.value, u.bytes+float64(len(raw))
	u.seen += result.Content[0].Text + "\n" + result.StructuredContent.Changes + "\n"
}

// look returns the last group of a pattern. If that has not been seen, it asks once.
func (u *browserUser) look(pattern string, tool string, arguments object) string {
	compiled := regexp.MustCompile(pattern)
	if !compiled.MatchString(u.seen) {
		u.call(tool, arguments)
	}
	if found := compiled.FindStringSubmatch(u.seen); found != nil {
		return found[len(found)-1]
	}
	if u.err == nil {
		u.err = fmt.Errorf("no reply showed %s: %s", pattern, u.seen[max(0, len(u.seen)-1500):])
	}
	return ""
}

// find gives an element's ref, from a snapshot.
func (u *browserUser) find(role, name string) string {
	tool, arguments := u.snapshot()
	return u.look(fmt.Sprintf(u.ref, role, name), tool, arguments)
}

// findInRow gives the ref of the element that follows a text, from a search.
func (u *browserUser) findInRow(text, role, name string) string {
	tool, arguments := u.search(text)
	return u.look(`\n .*`+text+`\b(?s:.*?)`+fmt.Sprintf(u.ref, role, name), tool, arguments)
}

// read requires a text that only reading the page would find.
func (u *browserUser) read(text string) {
	tool, arguments := u.snapshot()
	u.look(regexp.QuoteMeta(text), tool, arguments)
}

// confirm requires a text, and may search for its first word.
func (u *browserUser) confirm(text string) {
	word, _, _ := strings.Cut(text, " ")
	tool, arguments := u.search(word)
	u.look(regexp.QuoteMeta(text), tool, arguments)
}

package dashboard

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/dashboard/view"
	"gangway/internal/git"
	"gangway/internal/ident"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

const (
	uncorrelated = "uncorrelated"
	traceDigits  = 32
)

// source turns what the engines know into pages.
type source struct {
	*app.App
	accounts     *identity.Directory
	commandFlags string
	diffs        diffCache
}

func newSource(a *app.App, options Options) *source {
	return &source{App: a, accounts: options.Accounts, commandFlags: options.CommandFlags}
}

func (s *source) mask(text string) string { return s.Recorder.Mask(text) }

// shown is a text without its secrets, and with nothing in it that could hide from a reader or reorder a line.
func (s *source) shown(text string) string {
	if text == "" {
		return ""
	}
	return charset.VisibleLines(strings.ReplaceAll(s.mask(text), "\r\n", "\n"))
}

// maskAll applies shown to every plain string behind a pointer, so that no page can forget one.
func (s *source) maskAll(body any) { s.maskValue(reflect.ValueOf(body)) }

func (s *source) maskValue(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.IsValid(), v.Type() == reflect.TypeFor[time.Time]():
	case v.Type() == reflect.TypeFor[view.Diff](): // The cache has masked it, and shares it.
	case v.Type() == reflect.TypeFor[string](), v.Type() == reflect.TypeFor[view.Status]():
		v.SetString(s.shown(v.String()))
	case kind == reflect.Pointer:
		s.maskValue(v.Elem())
	case kind == reflect.Slice:
		// It may be an engine's own.
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			s.maskValue(v.Index(i))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			s.maskValue(v.Field(i))
		}
	}
}

// line is the start of a text, on one line. It masks first, so that the cut leaves no half of a secret.
func (s *source) line(text string, limit int) string {
	text = strings.Join(strings.Fields(s.mask(text)), " ")
	if start := fmt.Sprintf("%.*s", limit, text); start != text {
		return start + "…"
	}
	return text
}

// command is a line for a terminal, from words that need no quotes.
func (s *source) command(words ...string) string {
	return "gangway " + strings.Join(words, " ") + s.commandFlags
}

// place is the short name of a workspace's folder.
func place(dir string) string {
	if dir == "" {
		return ""
	}
	return dir[strings.LastIndexAny(strings.TrimRight(dir, `/\`), `/\`)+1:]
}

// onlooker has the least profile, from which secret-like files are hidden.
func onlooker() policy.Caller {
	return policy.Caller{Account: policy.LocalAccount, Profile: policy.Review}
}

// workspacesAt serves some folders under the configured rules. Other processes may have had any as a workspace.
func (s *source) workspacesAt(dirs ...string) (*workspace.Set, *git.Client, error) {
	var specs []workspace.Spec
	for i, dir := range dirs {
		if dir != "" {
			specs = append(specs, workspace.Spec{Alias: fmt.Sprint("shown", i), Dir: dir, Unconfigured: true})
		}
	}
	for _, spec := range s.Settings.Workspaces {
		spec.Unserved = true
		specs = append(specs, spec)
	}
	rules := s.Settings.Rules
	rules.Registered = s.Resources.Files
	set, err := workspace.NewSet(specs, rules)
	return set, git.New(specs), err
}

func accountName(id string) string { return identity.NameOf(id) }

// pageOf is the page of a job, a task or a change, and empty for any other text.
func pageOf(id string) view.Href {
	for prefix, section := range map[string]string{"job": "jobs/", "task": "tasks/", "chg": "changes/"} {
		if ident.Valid(prefix, id) {
			return href(section + id)
		}
	}
	return ""
}

func linkTo(id string) view.Link { return view.Link{Text: id, Href: pageOf(id)} }

func isTraceID(text string) bool {
	return len(text) == traceDigits && strings.Trim(text, "0123456789abcdef") == ""
}

// destination is where a search from any page leads.
func destination(text string) view.Href {
	switch text = strings.TrimSpace(text); {
	case isTraceID(text):
		return href("traces/" + text)
	case ident.Valid("call", text):
		return href("events", "call", text)
	}
	return cmp.Or(pageOf(text), href("events", "q", text))
}

// traceLink shows the end of the id, as its start is the time.
func traceLink(id string) view.Link {
	if !isTraceID(id) {
		return view.Link{Text: uncorrelated}
	}
	return view.Link{Text: id[traceDigits-8:], Href: href("traces/" + id)}
}

func fact(name, text string) view.Fact { return view.Fact{Name: name, Link: view.Link{Text: text}} }

func code(name, text string) view.Fact {
	return view.Fact{Name: name, Link: view.Link{Text: text}, Code: true}
}

func linked(name, id string) view.Fact { return view.Fact{Name: name, Link: linkTo(id), Code: true} }

func moment(name string, at time.Time) view.Fact { return view.Fact{Name: name, At: at} }

// counted has no value for 0.
func counted(name string, count int) view.Fact {
	if count == 0 {
		return view.Fact{}
	}
	return fact(name, fmt.Sprint(count))
}

// facts leaves out those with no value.
func facts(all ...view.Fact) []view.Fact {
	return slices.DeleteFunc(all, func(f view.Fact) bool { return f.Text == "" && f.At.IsZero() })
}

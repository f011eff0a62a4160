package desk

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/internal/fault"
)

// twig stands in for an element of Windows or macOS.
type twig struct {
	role, name, value string
	unseen            bool
	failure           error
	twigs             []*twig
	listed            int
}

func (w *twig) Mark() string           { return w.role }
func (w *twig) Hidden(menus bool) bool { return w.unseen && (!menus || w.role != "menu") }

func (w *twig) Describe() (Element, error) {
	return Element{Role: w.role, Name: w.name, Value: w.value, Password: w.role == "password"}, w.failure
}

func (w *twig) Children() iter.Seq2[*twig, error] {
	return func(yield func(*twig, error) bool) {
		for _, child := range w.twigs {
			if w.listed++; !yield(child, nil) {
				return
			}
		}
	}
}

func twigApp() *twig {
	return &twig{twigs: []*twig{
		{role: "window", name: "main", twigs: []*twig{
			{role: "menu", name: "file", unseen: true, twigs: []*twig{{role: "menuitem", name: "quit"}}},
			{role: "button", name: "unseen", unseen: true},
			{role: "button", name: "gone", failure: ElementGone()},
			{role: "button", name: "save"},
			{role: "textbox", name: "notes", value: strings.Repeat("é", MaxValue+1)},
		}},
		{role: "window", name: "tools"},
	}}
}

func TestTrailsKeepToTheirLimits(t *testing.T) {
	for limits, want := range map[TreeLimits]string{
		{Elements: 4, Depth: 2}:              "0main 1save 1notes 0tools false",
		{Elements: 9, Depth: 9, Menus: true}: "0main 1file 2quit 1save 1notes 0tools false",
		{Elements: 9, Depth: 1}:              "0main 0tools true",
		{Elements: 2, Depth: 9}:              "0main 1save true",
	} {
		elements, truncated, err := walkTrails(t.Context(), twigApp(), limits)
		got := ""
		for _, element := range elements {
			got += fmt.Sprintf("%d%s ", element.Depth, element.Name)
			if again, err := elementAt(t.Context(), twigApp(), element.Handle); err != nil || again.Name != element.Name {
				t.Errorf("the handle of %s leads to %s, %v", element.Name, again.Name, err)
			}
			if element.Name == "notes" && element.Value != strings.Repeat("é", MaxValue) {
				t.Errorf("a value has %d bytes", len(element.Value))
			}
		}
		if got += fmt.Sprint(truncated); got != want || err != nil {
			t.Errorf("%+v gave %q, %v", limits, got, err)
		}
	}
}

func TestTrailsGiveUpOnEndlessHiddenRows(t *testing.T) {
	list := &twig{twigs: slices.Repeat([]*twig{{unseen: true}}, 10_000)}
	if _, truncated, err := walkTrails(t.Context(), list, TreeLimits{Elements: 5, Depth: 5}); !truncated || err != nil || list.listed > 100 {
		t.Errorf("read %d rows: %t, %v", list.listed, truncated, err)
	}
}

func TestTrailsAfterAChange(t *testing.T) {
	app, limits := twigApp(), TreeLimits{Elements: 9, Depth: 9}
	elements, _, err := walkTrails(t.Context(), app, limits)
	if err != nil {
		t.Fatal(err)
	}
	save, main := elements[1].Handle, app.twigs[0]
	main.twigs = slices.Insert(main.twigs, 0, &twig{role: "text", name: "new"})
	if found, err := elementAt(t.Context(), app, save); found.Name != "save" {
		t.Errorf("beside a new label it is %+v, %v", found, err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := followTrail(ended, app, save); !errors.Is(err, context.Canceled) {
		t.Errorf("an abandoned search gave %v", err)
	}
	main.twigs = main.twigs[:4]
	for _, handle := range []Handle{save, "", "/", "nonsense"} {
		if _, err := elementAt(t.Context(), app, handle); err == nil || fault.From(err).Details.Reason != ReasonGone {
			t.Errorf("%q gave %v", handle, err)
		}
	}
	main.failure = context.DeadlineExceeded
	if _, _, err := walkTrails(t.Context(), app, limits); !errors.Is(err, main.failure) {
		t.Errorf("a hung application gave %v", err)
	}
}

func TestTrailsDoNotEnterAPassword(t *testing.T) {
	app := &twig{twigs: []*twig{{role: "password", twigs: []*twig{{role: "text", name: "hunter2"}}}}}
	if elements, _, err := walkTrails(t.Context(), app, TreeLimits{Elements: 9, Depth: 9}); len(elements) != 1 || err != nil {
		t.Errorf("got %+v, %v", elements, err)
	}
}

func TestAnElementThatGoesDuringItsActionMayHaveTakenIt(t *testing.T) {
	elements, _, err := walkTrails(t.Context(), twigApp(), TreeLimits{Elements: 9, Depth: 9})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		handle  Handle
		failure error
		started bool
	}{{elements[1].Handle, ElementGone(), true}, {elements[1].Handle, Unsupported("press"), false}, {"/none.1", nil, false}} {
		err := operateAt(t.Context(), twigApp(), c.handle, func(*twig) error { return c.failure })
		if err == nil || fault.From(err).SideEffectsStarted != c.started {
			t.Errorf("%+v gave %#v", c, err)
		}
	}
}

func TestProgramsByExtension(t *testing.T) {
	root := t.TempDir()
	for _, path := range []string{
		"mine/Zoë 1.2.app/Contents/Helper.app", "mine/.Trash/Old.app", "all/Zoë 1.2.app", "all/Vendor/Suite/Draw.APP", "all/a/b/c/d/Deep.app",
	} {
		if err := os.MkdirAll(filepath.Join(root, path), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	got := programsByExtension(".app", filepath.Join(root, "mine"), filepath.Join(root, "missing"), filepath.Join(root, "all"))
	want := []Program{
		{ID: "Zoë 1.2", Name: "Zoë 1.2", Path: filepath.Join(root, "mine/Zoë 1.2.app")},
		{ID: "Draw", Name: "Draw", Path: filepath.Join(root, "all/Vendor/Suite/Draw.APP")},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

package desk

import (
	"fmt"
	"image"
	"strings"
	"testing"
)

func TestQuartzApps(t *testing.T) {
	window := func(title string, pid, layer, height int, onScreen bool) quartzWindow {
		return quartzWindow{Window{Title: title, Bounds: image.Rect(0, 0, 800, height)}, pid, layer, onScreen}
	}
	got := ""
	for _, app := range quartzApps([]quartzWindow{
		window("ring", 9, 1000, 64, true), window("dock", 8, 20, 600, true), window("internal", 1, 0, 900, false),
		window("alert", 2, 8, 100, true), window("editor", 1, 0, 500, true), window("document", 2, 0, 500, true),
		window("small", 3, 0, 100, false), window("hidden", 3, 0, 500, false), window("menu bar", 4, 0, 24, false),
	}) {
		for _, w := range app.Windows {
			got += fmt.Sprintf("%d %s %t, ", app.PID, w.Title, w.Minimized)
		}
	}
	if got != "2 alert false, 2 document false, 1 editor false, 3 hidden true, " {
		t.Error(got)
	}
}

func TestQuartzRoles(t *testing.T) {
	for roles, want := range map[[2]string]string{
		{"AXWindow", "AXStandardWindow"}: "window", {"AXWindow", "AXDialog"}: "dialog", {"AXRadioButton", "AXTabButton"}: "tab",
		{"AXTextField", "AXSecureTextField"}: "textbox", {"AXCheckBox"}: "checkbox", {"AXGroup"}: RoleGroup, {}: RoleGroup,
	} {
		if got := quartzRole(roles[0], roles[1]); got != want {
			t.Errorf("%v is %s", roles, got)
		}
	}
}

func TestQuartzKeysFollowTheLayout(t *testing.T) {
	layouts := map[string]*strings.Replacer{
		"US": strings.NewReplacer(), "German": strings.NewReplacer("y", "z", "z", "y", "/", "-"),
		"French": strings.NewReplacer("a", "q", "q", "a", "1", "&"), "Russian": strings.NewReplacer("c", "с"),
	}
	for _, c := range []struct {
		layout string
		char   rune
		want   string
	}{
		{"US", 'z', "0x6 false true"}, {"US", '?', "0x2c true true"}, {"US", '~', "0x32 true true"}, {"US", 'é', "0x0 false false"},
		{"German", 'z', "0x10 false true"}, {"German", '?', "0x0 false false"},
		{"French", 'a', "0xc false true"}, {"French", '1', "0x12 false true"}, {"Russian", 'c', "0x8 false true"},
	} {
		code, shift, found := quartzKeyFor(c.char, []rune(layouts[c.layout].Replace(usPlain)))
		if got := fmt.Sprintf("%#x %t %t", code, shift, found); got != c.want {
			t.Errorf("%c on the %s layout is %s", c.char, c.layout, got)
		}
	}
	for _, key := range namedKeys {
		if _, known := quartzKeys[key]; !known {
			t.Errorf("%s has no code", key)
		}
	}
}

//go:build hosts && linux

package desktop_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"maps"
	"strings"

	"gangway/e2e/harness"
)

var toolset = []string{"--profile", "full", "--toolsets", "desktop"}

// caller uses the tools as a model does.
type caller struct{ *harness.Server }

func (s *session) caller() caller { return caller{s.Start(toolset...)} }

func merged(base args, more ...args) args {
	for _, extra := range more {
		maps.Copy(base, extra)
	}
	return base
}

// view is an observation, and after an action the snapshot that followed it.
type view struct {
	caller
	reply    *harness.Reply
	snapshot string
}

func observing(application string, more ...args) args {
	return merged(args{"surface": "application", "application": application, "include_values": true, "include_screenshot": false}, more...)
}

func (c caller) observe(application string, more ...args) *view {
	c.Machine.T.Helper()
	reply := c.OK("computer_observe", observing(application, more...))
	return &view{caller: c, reply: reply, snapshot: reply.Field("snapshot_id")}
}

// sees observes until the tree has some text.
func (c caller) sees(application, text string, more ...args) (v *view) {
	t := c.Machine.T
	t.Helper()
	var reply *harness.Reply
	defer func() {
		if v == nil && reply != nil {
			t.Logf("last seen:\n%s%s", reply.Text, reply.JSON)
		}
	}()
	harness.Eventually(t, application+" shows "+text, func() bool {
		reply = c.Call("computer_observe", observing(application, more...))
		return reply.Error == nil && strings.Contains(reply.Text, text)
	})
	return &view{caller: c, reply: reply, snapshot: reply.Field("snapshot_id")}
}

// line finds the first element that is written as, say, `button "Greet"`.
func (v *view) line(element string) string {
	v.Machine.T.Helper()
	for line := range strings.Lines(v.reply.Text) {
		line = strings.TrimSpace(line)
		if _, rest, _ := strings.Cut(line, " "); strings.HasPrefix(rest, element) {
			return line
		}
	}
	v.Machine.T.Fatalf("no %s in:\n%s", element, v.reply.Text)
	return ""
}

func (v *view) target(element string) args {
	v.Machine.T.Helper()
	return args{"ref": strings.Fields(v.line(element))[0]}
}

func (v *view) centre(element string) (at image.Point) {
	v.Machine.T.Helper()
	line := v.line(element)
	_, err := fmt.Sscanf(line[strings.LastIndex(line, " "):], " @%d,%d", &at.X, &at.Y)
	harness.Check(v.Machine.T, err)
	return at
}

func (v *view) acting(action, element string, more ...args) args {
	v.Machine.T.Helper()
	return merged(args{"surface": "application", "snapshot_id": v.snapshot, "action": action, "target": v.target(element), "verify_timeout_seconds": 20}, more...)
}

// act requires that the action was sent, and returns the status of its effect.
func (v *view) act(action, element string, more ...args) string {
	v.Machine.T.Helper()
	reply := v.OK("computer_act", v.acting(action, element, more...))
	if reply.Field("dispatch_status") != "completed" || reply.Fields["problem"] != nil {
		v.Machine.T.Fatalf("%s on %s: %s", action, element, reply.JSON)
	}
	v.snapshot = reply.Field("snapshot_id")
	return reply.Field("effect_status")
}

func (v *view) confirms(action, element string, more ...args) {
	v.Machine.T.Helper()
	if effect := v.act(action, element, more...); effect != "confirmed" {
		v.Machine.T.Fatalf("the effect of %s on %s is %s", action, element, effect)
	}
}

func (c caller) input(action string, more ...args) *harness.Reply {
	c.Machine.T.Helper()
	return c.OK("computer_input", merged(args{"action": action}, more...))
}

func at(point image.Point) args { return args{"x": point.X, "y": point.Y} }

func (c caller) screen() image.Image {
	c.Machine.T.Helper()
	picture, err := png.Decode(bytes.NewReader(c.OK("computer_observe", args{"surface": "application", "include_tree": false}).Image))
	harness.Check(c.Machine.T, err)
	return picture
}

type application struct {
	PID     int
	Name    string
	Active  bool
	Windows []string
}

func (c caller) running() []application {
	c.Machine.T.Helper()
	var listed struct{ Running []application }
	c.OK("computer_apps", args{"action": "list"}).Decode(&listed)
	return listed.Running
}

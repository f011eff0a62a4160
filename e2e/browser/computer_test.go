//go:build hosts

package browser_test

import (
	"bytes"
	"encoding/json"
	"image"
	_ "image/png"
	"maps"
	"regexp"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// computer follows one tab with the desktop tools.
type computer struct {
	*harness.Server
	tab, snapshot, tree string
}

const computerPage = `<body style="margin:0">
<button id=half style="display:block;width:100vw;height:50vh;background:white" onclick="log.append(' half')">Half</button>
<label>Name <input></label> <label>PIN <input type=password value=hunter2></label> <label><input type=checkbox> Agree</label>
<button id=save onclick="setTimeout(() => log.append(' Saved '), 200)">Save</button>
<button onclick="save.textContent = 'Delete'; half.style.background = 'black'">Swap</button>
<button onclick="alert('Sure?')">Ask</button> <a href="#end">End</a> <p id=log>`

func (c *computer) observe(more ...args) *harness.Reply {
	c.Machine.T.Helper()
	call := args{"surface": "browser", "tab_id": c.tab}
	for _, extra := range more {
		maps.Copy(call, extra)
	}
	seen := c.OK("computer_observe", call)
	c.snapshot, c.tree = seen.Field("snapshot_id"), seen.Text
	return seen
}

func (c *computer) ref(element string) args {
	c.Machine.T.Helper()
	match := regexp.MustCompile(`(e\d+) ` + element).FindStringSubmatch(c.tree)
	if match == nil {
		c.Machine.T.Fatalf("no %s in\n%s", element, c.tree)
	}
	return args{"ref": match[1]}
}

func (c *computer) call(action string, target, more args) args {
	call := args{"surface": "browser", "snapshot_id": c.snapshot, "action": action, "verify_timeout_seconds": 20}
	if target != nil {
		call["target"] = target
	}
	maps.Copy(call, more)
	return call
}

func (c *computer) act(action string, target, more args, effect string) *harness.Reply {
	c.Machine.T.Helper()
	reply := c.OK("computer_act", c.call(action, target, more))
	if reply.Field("dispatch_status") != "completed" || reply.Field("effect_status") != effect || reply.Fields["problem"] != nil {
		c.Machine.T.Fatalf("%s: want the effect %s, got %s", action, effect, reply.JSON)
	}
	c.snapshot = reply.Field("snapshot_id")
	return reply
}

var topHalf = args{"point": args{"x": 0.5, "y": 0.25}}

func TestComputerToolsFillAFormFromOneObservation(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		c := &computer{Server: d.Machine.Start("--toolsets", "desktop"), tab: d.open(computerPage)}
		seen := c.observe()
		if shot, _, err := image.DecodeConfig(bytes.NewReader(seen.Image)); err != nil || shot.Width < 300 || strings.Contains(seen.Text, "hunter2") {
			t.Fatalf("screenshot %+v, %v, of\n%s", shot, err, seen.Text)
		}
		spent := c.call("click", topHalf, nil)
		if clicked := c.act("click", topHalf, args{"expect": args{"text": "half"}}, "confirmed"); clicked.Image == nil {
			t.Error("an action on a point brought no screenshot")
		}
		c.Fails("computer_act", spent, "conflict/snapshot_missing_or_expired")
		c.act("type_text", c.ref(`textbox "Name"`), args{"value": `Zoë "你好"`}, "confirmed")
		c.act("fill", c.ref(`textbox "PIN"`), args{"value": "1234"}, "unknown")
		c.act("check", c.ref(`checkbox "Agree"`), nil, "confirmed")
		c.act("click", c.ref(`button "Save"`), args{"expect": args{"text": "Saved"}}, "confirmed")
		c.act("scroll_into_view", c.ref(`link "End"`), args{"expect": args{"text_gone": "Saved"}, "verify_timeout_seconds": 0}, "not_observed")
		c.act("click", c.ref(`link "End"`), args{"expect": args{"url_contains": "#end"}}, "confirmed")
		c.act("navigate", nil, args{"url": d.page("<p>Second"), "expect": args{"text": "Second"}}, "confirmed")
	})
}

func TestComputerActRefusesATabThatChanged(t *testing.T) {
	d := oneWay(t)
	c := &computer{Server: d.Machine.Start("--toolsets", "desktop"), tab: d.open(computerPage)}
	c.observe()
	onRef := c.call("click", c.ref(`button "Save"`), nil)
	c.observe()
	onPoint := c.call("click", topHalf, nil)
	c.observe()
	onPage := c.call("press", nil, args{"key": "Enter"})

	d.OK("browser_act", args{"tab_id": c.tab, "action": "click", "text": "Swap"})
	c.Fails("computer_act", onRef, "conflict/stale_snapshot")
	c.Fails("computer_act", onPoint, "conflict/stale_snapshot")
	d.OK("browser_act", args{"tab_id": c.tab, "action": "click", "text": "End"})
	c.Fails("computer_act", onPage, "conflict/stale_snapshot")
	if tree := c.observe().Text; strings.Contains(tree, "half") || strings.Contains(tree, "Saved") {
		t.Errorf("something was clicked:\n%s", tree)
	}

	// Another process spends the snapshot.
	call, err := json.Marshal(c.call("click", c.ref(`button "Ask"`), nil))
	harness.Check(t, err)
	if out := d.Machine.Gangway("call", "--toolsets", "desktop", "computer_act", string(call)); out.Exit != 0 || !strings.Contains(out.Stdout, "Sure?") {
		t.Errorf("%+v", out)
	}
}

func TestComputerToolsShowAsMuchOfATabAsIsAsked(t *testing.T) {
	d := oneWay(t)
	c := &computer{Server: d.Machine.Start("--toolsets", "desktop"), tab: d.open(`<input aria-label=Name value=Ada><input type=password value=hunter2>
<iframe srcdoc="<p>First"></iframe><iframe srcdoc="<p>Second"></iframe><nav aria-label=Outer><button>Inner</button></nav><p>Last`)}
	for want, limits := range map[string]args{
		"Ada First Second Inner Last": {"include_values": true},
		"First Second Inner Last":     {},
		"First Inner Last":            {"max_frames": 2},
		"Inner Last":                  {"all_frames": false},
		"Last":                        {"ax_depth": 1},
	} {
		seen := c.observe(limits, args{"include_screenshot": false})
		got := strings.Join(regexp.MustCompile(`Ada|hunter2|First|Second|Inner|Last`).FindAllString(seen.Text, -1), " ")
		if got != want || (seen.Fields["hint"] == nil) != strings.Contains(want, "Second") {
			t.Errorf("%v gave\n%s%s", limits, seen.Text, seen.JSON)
		}
	}
	c.observe()
	filled := c.act("fill", c.ref(`textbox "Name"`), args{"value": "Grace", "post_observation_detail": "full", "input_mode": "trusted"}, "confirmed")
	if strings.Contains(filled.JSON, "Grace") || !strings.Contains(filled.Field("changes"), "Name") || !strings.Contains(filled.Field("tree"), "Last") {
		t.Errorf("want the change and the tree, without values: %s", filled.JSON)
	}
}

func TestComputerActWaitsAsItIsTold(t *testing.T) {
	d := oneWay(t)
	c := &computer{Server: d.Machine.Start("--toolsets", "desktop"), tab: d.open(`<button disabled>Never</button>
<button onclick="setInterval(() => fetch(location), 20)">Poll</button>`)}
	c.observe()
	if refused := c.Call("computer_act", c.call("click", c.ref(`button "Never"`), args{"element_timeout_seconds": 1})); refused.Error == nil {
		t.Errorf("a disabled button gave %s", refused.JSON)
	}
	c.observe()
	c.act("hover", c.ref(`button "Poll"`), args{"wait_for": "complete"}, "unknown")
	busy := c.OK("computer_act", c.call("click", c.ref(`button "Poll"`), args{"wait_for": "networkidle", "timeout_seconds": 5}))
	if busy.Field("dispatch_status") != "completed" || !strings.Contains(busy.JSON, `"code":"timeout"`) || busy.Field("snapshot_id") == "" {
		t.Errorf("a page that never rests gave %s", busy.JSON)
	}
}

func TestAPointIsStaleOnceItsTabHasScrolled(t *testing.T) {
	d := oneWay(t)
	c := &computer{Server: d.Machine.Start("--toolsets", "desktop"), tab: d.open(strings.Repeat("<p>A row like any other", 200))}
	c.observe()
	d.OK("browser_act", args{"tab_id": c.tab, "action": "scroll", "delta_y": 100})
	c.Fails("computer_act", c.call("click", topHalf, nil), "conflict/stale_snapshot")
}

func TestAnObservationCrossesAGateway(t *testing.T) {
	d := oneWay(t)
	gateway := harness.NewMachine(t).Gateway()
	gateway.Enrol("desk", d.Machine, "--toolsets", "desktop")
	c := &computer{Server: gateway.Dial(gateway.Token("owner")), tab: d.open(computerPage)}
	seen := c.observe()
	clicked := c.act("click", c.ref(`button "Half"`), args{"expect": args{"text": "half"}, "post_screenshot": "always"}, "confirmed")
	for _, picture := range [][]byte{seen.Image, clicked.Image} {
		_, _, err := image.Decode(bytes.NewReader(picture))
		harness.Check(t, err)
	}
}

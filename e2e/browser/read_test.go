//go:build hosts

package browser_test

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"maps"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestReadFormats(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		frame := d.otherPage(`<p id=host></p><script>host.attachShadow({mode: "closed"}).innerHTML =
			"<button>Pay</button><input type=password aria-label=PIN>".replace("PIN", "PIN value=" + 43 * 101); console.error("in the frame")</script>`)
		tab := d.open(`<title>Zoë</title><h1>Shop</h1><iframe title=Till src="` + frame + `"></iframe>`)
		for format, want := range map[string]string{
			"snapshot": "heading \"Shop\" h1\ne2 iframe \"Till\"\n e3 button \"Pay\"\n e4 textbox \"PIN\" value=\"••••\" password\n",
			"text":     "Shop\nPay\n",
			"source":   `<template shadowrootmode="closed"><button>Pay</button><input type="password" aria-label="PIN"></template>`,
			"console":  "error: in the frame at " + frame,
		} {
			// Refs are given in the order in which they are first shown.
			d.OK("browser_read", args{"tab_id": tab})
			if reply := d.OK("browser_read", args{"tab_id": tab, "format": format}); !strings.Contains(reply.Text, want) || strings.Contains(reply.Text, "4343") {
				t.Errorf("as %s: %s", format, reply.Text)
			}
		}
		part := d.OK("browser_read", args{"tab_id": tab, "ref": "e3"})
		if part.Text != "e3 button \"Pay\"\n" || part.Field("title") != "Zoë" || part.Fields["console_errors"] != 1.0 || part.Fields["truncated"] != false {
			t.Errorf("one ref: %s %s", part.Text, part.JSON)
		}
		d.Fails("browser_read", args{"tab_id": tab, "ref": "e99"}, "not_found/unknown_ref")
		d.Fails("browser_read", args{"tab_id": tab, "ref": "e3", "format": "console"}, "invalid_request/unexpected_argument")
	})
}

func TestLargePage(t *testing.T) {
	var rows strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&rows, "<tr><td>Order %d<td>Zoë", i)
	}
	d := oneWay(t)
	call := args{"tab_id": d.open("<table>" + rows.String() + "</table>")}
	if found := d.OK("browser_read", args{"tab_id": call["tab_id"], "filter": "order 4321"}); found.Text != "e1 table\n e2 row \"Order 4321 | Zoë\"\n" {
		t.Errorf("filtered: %.500s", found.Text)
	}
	pages, seen := 0, 0
	for more := true; more; pages++ {
		reply := d.OK("browser_read", call)
		if len(reply.Text) > 64<<10 {
			t.Fatalf("a page of %d bytes", len(reply.Text))
		}
		seen += strings.Count(reply.Text, " | Zoë\"\n")
		var next map[string]any
		next, more = reply.Fields["next"].(map[string]any)
		maps.Copy(call, next)
	}
	if seen != 5000 || pages != 3 {
		t.Errorf("%d rows in %d pages", seen, pages)
	}
}

func TestScreenshot(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		shows := func(call args, format string, wantBlue bool) image.Rectangle {
			t.Helper()
			block := d.OK("browser_screenshot", call).Content[0].(*mcp.ImageContent)
			picture, found, err := image.Decode(bytes.NewReader(block.Data))
			harness.Check(t, err)
			if red, _, blue, _ := picture.At(50, 50).RGBA(); found != format || block.MIMEType != "image/"+format || blue > red != wantBlue {
				t.Errorf("%v: a %s, %s, with %d red and %d blue", call, found, block.MIMEType, red, blue)
			}
			return picture.Bounds()
		}
		red := d.open(`<body style="margin:0;height:2000px;background:red"><button>Go</button>`)
		// Acting makes a page believe that it is in front.
		d.OK("browser_act", args{"tab_id": red, "action": "click", "text": "Go"})
		blue := d.open(`<body style="background:blue">`)

		d.Fails("browser_screenshot", args{"tab_id": red, "allow_tab_switch": false}, "conflict/tab_inactive")
		d.OK("browser_act", args{"tab_id": red, "action": "click", "text": "Go"})
		shows(args{"tab_id": blue, "allow_tab_switch": false}, "png", true)
		if whole := shows(args{"tab_id": red, "full_page": true, "format": "jpeg"}, "jpeg", false); whole.Dy() != 2000 {
			t.Errorf("the full page is %v", whole)
		}
		d.OK("browser_tabs", args{"action": "activate", "tab_id": red})
		d.Fails("browser_screenshot", args{"tab_id": blue, "allow_tab_switch": false}, "conflict/tab_inactive")
		shows(args{"tab_id": blue}, "png", true)
		d.Fails("browser_screenshot", args{"tab_id": blue, "offset_y": 5}, "invalid_request/unexpected_argument")
	})
}

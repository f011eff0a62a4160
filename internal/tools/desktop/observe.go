package desktop

import (
	"context"

	"gangway/internal/desktop"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type observeInput struct {
	Surface           desktop.Surface `json:"surface" required:"true" enum:"application|browser"`
	Application       string          `json:"application" doc:"Name, pid or window title; default the whole screen, with the active one's tree"`
	TabID             string          `json:"tab_id" doc:"For browser"`
	IncludeScreenshot bool            `json:"include_screenshot" default:"true"`
	IncludeTree       bool            `json:"include_tree" default:"true"`
	IncludeValues     bool            `json:"include_values" doc:"Of fields; never passwords"`
	IncludeMenus      bool            `json:"include_menus" doc:"Closed menus too"`
	FocusQuery        string          `json:"focus_query" doc:"Only lines that contain this"`
	MaxElements       int             `json:"max_elements" doc:"Lines to return" default:"300" min:"1"`
	Offset            int             `json:"offset" min:"0"`
	MaxAXNodes        int             `json:"max_ax_nodes" doc:"Elements of an application to read" default:"2000" min:"1" max:"20000"`
	MaxDepth          int             `json:"max_depth" default:"40" min:"1" max:"200"`
	AXDepth           int             `json:"ax_depth" doc:"Levels of a tab's tree to show; default all" min:"1"`
	AllFrames         bool            `json:"all_frames" default:"true"`
	MaxFrames         int             `json:"max_frames" default:"32" min:"1"`
	AllowTabSwitch    bool            `json:"allow_tab_switch" default:"true" doc:"For a screenshot of a tab that is not in front"`
	ScreenshotFormat  string          `json:"screenshot_format" enum:"png|jpeg"`
	ScreenshotQuality int             `json:"screenshot_quality" min:"1" max:"100"`
	timeout
	tool.Budget
}

type area struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

type nextLines struct {
	Offset            int  `json:"offset"`
	IncludeScreenshot bool `json:"include_screenshot"`
}

type observeFacts struct {
	SnapshotID  string       `json:"snapshot_id"`
	Application *desktop.App `json:"application,omitempty"`
	Area        area         `json:"area,omitzero"`
	URL         string       `json:"url,omitempty"`
	Title       string       `json:"title,omitempty"`
	Hint        string       `json:"hint,omitempty"`
	tool.Page[nextLines]
	tool.Illustrated
}

func observe(engine *desktop.Engine) *tool.Tool {
	return tool.Reading(tool.Spec{
		Name: "computer_observe",
		Description: "See an application, the screen or a browser tab: its accessibility tree with refs, a screenshot, " +
			"and a snapshot_id that is good for one computer_act.",
		Toolset: tool.Desktop, Effect: policy.Read, MinProfile: policy.Full, OpenWorld: true,
	}, func(ctx context.Context, call *tool.Call, in observeInput) (tool.Payload, observeFacts, error) {
		if err := in.check(); err != nil {
			return tool.Payload{}, observeFacts{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, in.patience(0))
		defer cancel()
		seen, err := engine.Observe(ctx, desktop.Observing{
			Account: call.Caller.Account, Application: in.Application, Screenshot: in.IncludeScreenshot,
			View: desktop.View{
				Surface: in.Surface, TabID: in.TabID, TabSwitch: in.AllowTabSwitch, WholeScreen: in.Surface == desktop.Application && in.Application == "",
				Tree: in.IncludeTree, Values: in.IncludeValues, Menus: in.IncludeMenus, Elements: in.MaxAXNodes, Depth: in.MaxDepth,
				TabDepth: in.AXDepth, TabFrames: in.frames(), Format: in.ScreenshotFormat, Quality: in.ScreenshotQuality,
			},
			Page: desktop.Page{Query: in.FocusQuery, Offset: in.Offset, Lines: in.MaxElements, MaxBytes: in.limit()},
		})
		return tool.Text(seen.Tree), factsOf(seen), err
	})
}

func (in observeInput) frames() int {
	if in.AllFrames {
		return in.MaxFrames
	}
	return 1
}

// limit leaves room for a screenshot of the greatest size.
func (in observeInput) limit() int {
	if in.IncludeScreenshot {
		return min(in.Limit(), tool.DefaultReplyBytes)
	}
	return in.Limit()
}

func (in observeInput) check() error {
	switch {
	case in.Surface == desktop.Browser && in.TabID == "":
		return missing("tab_id")
	case in.Surface == desktop.Browser && in.Application != "", in.Surface == desktop.Application && in.TabID != "":
		return fault.New(fault.InvalidRequest, "wrong_surface", "The arguments name something of the other surface.").
			WithHint("Give tab_id with browser, and application with application.")
	}
	return nil
}

func factsOf(seen desktop.Observation) observeFacts {
	facts := observeFacts{
		SnapshotID: seen.SnapshotID, Application: seen.App, URL: seen.URL, Title: seen.Title, Illustrated: attachment(seen.Picture),
		Area: area{seen.Area.Min.X, seen.Area.Min.Y, seen.Area.Dx(), seen.Area.Dy()},
	}
	if seen.Next > 0 {
		facts.Page = tool.More(nextLines{Offset: seen.Next})
	}
	switch {
	case seen.Incomplete && seen.App == nil:
		facts.Hint = "The page is too large to be read whole. Use browser_read."
	case seen.Folded:
		facts.Hint = "ax_depth, all_frames or max_frames left some of the page out."
	case seen.Incomplete:
		facts.Hint = "Not every element was read. Scroll a long list, or raise max_ax_nodes or max_depth."
	case seen.Picture != nil && seen.App != nil && !seen.App.Active:
		facts.Hint = "It is not in front, so the screenshot may show other windows."
	}
	return facts
}

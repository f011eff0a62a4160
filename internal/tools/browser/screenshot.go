package browser

import (
	"context"

	"gangway/internal/browser"
	"gangway/internal/browser/page"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type screenshotInput struct {
	InTab
	FullPage    bool   `json:"full_page"`
	OffsetY     int    `json:"offset_y" doc:"Where full_page starts" min:"0"`
	Format      string `json:"format" enum:"png|jpeg"`
	Quality     int    `json:"quality" doc:"Of a jpeg; default 80" min:"1" max:"100"`
	AllowSwitch *bool  `json:"allow_tab_switch" doc:"Default true. If false, an inactive tab fails instead of taking the focus"`
}

type screenshotNext struct {
	OffsetY int `json:"offset_y"`
}

type screenshotFacts struct {
	tool.Page[screenshotNext]
	Width  int  `json:"width"`
	Height int  `json:"height"`
	Scaled bool `json:"scaled,omitempty"`
}

func screenshot(client *browser.Client) *tool.Tool {
	return tool.Reading(tool.Spec{
		Name:        "browser_screenshot",
		Description: "An image of a tab's viewport or whole page. browser_read costs less.",
		Toolset:     tool.Browser, Effect: policy.Read, MinProfile: policy.Full, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, _ *tool.Call, in screenshotInput) (payload tool.Payload, facts screenshotFacts, err error) {
		if in.OffsetY > 0 && !in.FullPage {
			return payload, facts, fault.New(fault.InvalidRequest, "unexpected_argument", "offset_y needs full_page.").WithHint("Set it, or scroll with browser_act.")
		}
		picture, err := browser.Screenshot.Call(ctx, client, in.TabID, browser.Shot{
			Shot:        page.Shot{Format: in.Format, Quality: in.Quality, FullPage: in.FullPage, OffsetY: in.OffsetY, Limit: tool.MaxReplyBytes},
			AllowSwitch: in.AllowSwitch == nil || *in.AllowSwitch,
		})
		facts = screenshotFacts{Width: picture.Width, Height: picture.Height, Scaled: picture.Scaled}
		if picture.NextY > 0 {
			facts.Page = tool.More(screenshotNext{picture.NextY})
		}
		return tool.Payload{Data: picture.Data, Image: true, MIMEType: picture.MIMEType}, facts, err
	})
}

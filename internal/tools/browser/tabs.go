package browser

import (
	"context"
	"slices"
	"strings"

	"gangway/internal/browser"
	"gangway/internal/browser/act"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// tabsPerPage keeps a list within the reply limit, even if every title and address is long.
const tabsPerPage = 50

type tabsInput struct {
	Action     string `json:"action" required:"true" enum:"list|open|activate|close"`
	URL        string `json:"url" doc:"To open"`
	TabID      string `json:"tab_id" doc:"To activate or close"`
	Profile    string `json:"profile" doc:"Open in this managed profile, with logins of its own; made if new"`
	Background bool   `json:"background" doc:"Open without taking the focus"`
	NewWindow  bool   `json:"new_window"`
	Query      string `json:"query" doc:"List only tabs with this in their title or URL"`
	Offset     int    `json:"offset" min:"0"`
}

type tabsOutput struct {
	TabID      string            `json:"tab_id,omitempty"`
	Tabs       []browser.TabInfo `json:"tabs,omitzero"`
	NextOffset int               `json:"next_offset,omitempty"`
}

func tabs(client *browser.Client) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "browser_tabs",
		Description: "List, open, activate or close tabs. open waits for the page; it and activate describe only that tab. Other browser tools take its tab_id.",
		Toolset:     tool.Browser, Effect: policy.Execute, MinProfile: policy.Full, Destructive: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, _ *tool.Call, in tabsInput) (tabsOutput, error) {
		if err := in.check(); err != nil {
			return tabsOutput{}, err
		}
		switch in.Action {
		case "list":
			return listTabs(ctx, client, in)
		case "open":
			return oneTab(openTab(ctx, client, in))
		case "activate":
			return oneTab(browser.ActivateTab.Call(ctx, client, in.TabID))
		}
		_, err := browser.CloseTab.Call(ctx, client, in.TabID)
		return tabsOutput{TabID: in.TabID}, err
	})
}

// check refuses what would otherwise be ignored, and leave the caller believing in it.
func (in tabsInput) check() error {
	namesTab := in.Action == "activate" || in.Action == "close"
	switch {
	case namesTab && in.TabID == "":
		return fault.New(fault.InvalidRequest, "missing_argument", "%s needs a tab_id.", in.Action).WithHint("action=list shows the ids.")
	case in.Action == "open" && in.TabID != "":
		return fault.New(fault.InvalidRequest, "unexpected_argument", "open makes a new tab, so it takes no tab_id.").
			WithHint("To load a page in that tab, use browser_act with action=navigate.")
	case in.Action != "open" && (in.URL != "" || in.Profile != ""):
		return fault.New(fault.InvalidRequest, "unexpected_argument", "Only open takes url and profile.").WithHint("Leave them out. query filters a list.")
	}
	return nil
}

func oneTab(tab browser.TabInfo, err error) (tabsOutput, error) {
	return tabsOutput{TabID: tab.ID, Tabs: []browser.TabInfo{tab}}, err
}

func openTab(ctx context.Context, client *browser.Client, in tabsInput) (none browser.TabInfo, err error) {
	if client, err = client.WithProfile(in.Profile); err != nil {
		return none, err
	}
	if in.URL != "" {
		if in.URL, err = act.Address(in.URL); err != nil {
			return none, err
		}
	}
	return browser.OpenTab.Call(ctx, client, browser.NewTab{URL: in.URL, Background: in.Background, Window: in.NewWindow})
}

func listTabs(ctx context.Context, client *browser.Client, in tabsInput) (tabsOutput, error) {
	all, err := browser.ListTabs.Call(ctx, client, browser.None{})
	all = slices.DeleteFunc(all, func(tab browser.TabInfo) bool {
		return !strings.Contains(strings.ToLower(tab.Title+"\n"+tab.URL), strings.ToLower(in.Query))
	})
	out := tabsOutput{Tabs: append([]browser.TabInfo{}, all[min(in.Offset, len(all)):]...)}
	if len(out.Tabs) > tabsPerPage {
		out.Tabs, out.NextOffset = out.Tabs[:tabsPerPage], in.Offset+tabsPerPage
	}
	return out, err
}

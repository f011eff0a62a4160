package browser

import "context"

// Op names an operation of the supervisor. In and Out travel as JSON.
type Op[In, Out any] string

// Call runs the operation on the client's browser.
func (op Op[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	err = c.call(ctx, string(op), "", in, &out)
	return out, err
}

// TabOp is an [Op] on one tab, in whichever browser that is.
type TabOp[In, Out any] string

// Call runs the operation.
func (op TabOp[In, Out]) Call(ctx context.Context, c *Client, tabID string, in In) (out Out, err error) {
	err = c.call(ctx, string(op), tabID, in, &out)
	return out, err
}

// None is the input or output of an operation that has none.
type None struct{}

// The operations on browsers and their lists of tabs.
const (
	GetStatus   Op[None, Status]    = "status"
	ListTabs    Op[None, []TabInfo] = "list"
	OpenTab     Op[NewTab, TabInfo] = "open"
	ActivateTab Op[string, TabInfo] = "activate"
	CloseTab    Op[string, None]    = "close"
	// Stop means the same in every [Version].
	Stop Op[None, None] = "stop"
)

// Status is how the chosen browser stands.
type Status struct {
	Way       Way    `json:"way"`
	Connected bool   `json:"connected"`
	Version   string `json:"version,omitempty"`
	Tabs      int    `json:"tabs"`
	// The rest is for a managed browser.
	Profile  string   `json:"profile,omitempty"`
	Headless *bool    `json:"headless,omitempty"`
	Profiles []string `json:"profiles,omitempty"`
	Problem  string   `json:"problem,omitempty"`
	Hint     string   `json:"hint,omitempty"`
}

// TabInfo describes a tab.
type TabInfo struct {
	ID    string `json:"tab_id"`
	Title string `json:"title,omitempty"`
	URL   string `json:"url"`
	// Opener is the tab whose page opened this one.
	Opener string `json:"opener,omitempty"`
	// Profile is set where it is not the configured one.
	Profile string `json:"profile,omitempty"`
}

// NewTab asks for a tab.
type NewTab struct {
	URL        string
	Background bool
	Window     bool
}

package browser

import "gangway/internal/browser/page"

// The operations that look at a tab.
const (
	Read       TabOp[page.Query, page.Reading] = "read"
	Screenshot TabOp[Shot, page.Picture]       = "screenshot"
)

// Shot asks for a screenshot.
type Shot struct {
	page.Shot
	// AllowSwitch lets a tab that is not drawn be brought to the front. Without it, the tab must be there already.
	AllowSwitch bool `json:"allow_switch,omitempty"`
}

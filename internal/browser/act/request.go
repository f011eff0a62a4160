// Package act uses a page as a person does: it finds an element, waits until that can
// take input, sends real input events, and reports what came of them.
package act

import (
	"time"

	"gangway/internal/policy"
)

// Target names one element: by Ref, or by all the other parts that are set.
type Target struct {
	Ref         string `json:"ref,omitempty" doc:"From a snapshot"`
	CSS         string `json:"css,omitempty"`
	Text        string `json:"text,omitempty" doc:"Alone, or to narrow role or css"`
	Role        string `json:"role,omitempty"`
	Label       string `json:"label,omitempty"`
	Placeholder string `json:"placeholder,omitempty"`
	Index       *int   `json:"index,omitempty" doc:"Among several matches, from 0" min:"0"`
}

// Point is a place in the viewport, from 0 to 1 on each axis.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Field is a control and what to put in it.
type Field struct {
	Target
	Value    *string  `json:"value,omitempty" record:"masked"`
	Values   []string `json:"values,omitempty" doc:"Several options" max:"200" record:"masked"`
	Resource string   `json:"value_resource,omitempty" doc:"A secret's name, instead of value"`
}

// Request is one action.
type Request struct {
	Action string `json:"action"`
	Field
	// At stands in for the target of a pointer action, and DropAt for Destination.
	At          *Point `json:"at,omitempty"`
	Destination Target `json:"destination,omitzero"`
	DropAt      *Point `json:"drop_at,omitempty"`

	URL string `json:"url,omitempty"`
	// Key is chords such as Control+a, with spaces between them. A click holds its modifiers.
	Key    string  `json:"key,omitempty"`
	Button string  `json:"button,omitempty"`
	DeltaX float64 `json:"delta_x,omitempty"`
	DeltaY float64 `json:"delta_y,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	// Submit sends the form after fill, type or fill_form.
	Submit bool `json:"submit,omitempty"`
	// Files are absolute paths, which the caller's view has admitted.
	Files []string `json:"files,omitempty"`

	// Authority is what secret resources are read with.
	Authority policy.Authority `json:"authority,omitzero"`
	// Timeout bounds the wait for each element, or for a navigation or download. Zero is the default.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Result is what came of an action. What did not change is left out.
type Result struct {
	URL     string `json:"url,omitempty"`
	Title   string `json:"title,omitempty"`
	Changes string `json:"changes,omitempty"`
	// Errors counts the console's new errors.
	Errors int `json:"console_errors,omitempty"`
	// Status is the HTTP status of a new page, from 400 up.
	Status int `json:"http_status,omitempty"`
	// Loading says that the page was still busy when the wait ended.
	Loading bool `json:"loading,omitempty"`
	// Closed says that the action closed the tab.
	Closed  bool     `json:"closed,omitempty"`
	Dialog  *Dialog  `json:"dialog,omitempty"`
	NewTabs []string `json:"new_tabs,omitempty"`
	// Note says what to do about a download or a file chooser that the action set off.
	Note string `json:"note,omitempty"`
}

// Dialog is an alert, confirm, prompt or beforeunload that awaits an answer.
type Dialog struct {
	Type    string `json:"type"`
	Message string `json:"message,omitempty"`
	Default string `json:"default,omitempty"`
}

// Outcome is a Result, and the file that a download action fetched.
type Outcome struct {
	Result
	Download *Download `json:"download,omitempty"`
}

// Download is a file that the browser has finished writing.
type Download struct {
	// Name is the site's suggestion.
	Name string `json:"name"`
	File string `json:"file"`
	// Staged files are Gangway's own, for the caller to remove once it has a copy.
	Staged bool `json:"staged,omitempty"`
}

// Condition is what to wait for. All its parts must hold at once.
type Condition struct {
	Target
	// State is visible, which is the default, hidden, attached, detached, enabled, disabled, checked or unchecked.
	State       string `json:"state,omitempty"`
	URLContains string `json:"url_contains,omitempty"`
	// LoadState is domcontentloaded, load or networkidle.
	LoadState string        `json:"load_state,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`
}

// Waited is what met a condition.
type Waited struct {
	// Found is the first element that did, as a snapshot shows it.
	Found string `json:"found,omitempty"`
	// URL is set if the condition was about the page.
	URL      string `json:"url,omitempty"`
	WaitedMS int64  `json:"waited_ms"`
}

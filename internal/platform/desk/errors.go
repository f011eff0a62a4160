package desk

import "gangway/internal/fault"

// Reasons that callers of a Desktop tell apart.
const (
	ReasonGone        = "stale_element"
	ReasonUnsupported = "unsupported_action"
)

// Unavailable says that this desktop cannot do something until a person does
// what the hint says.
func Unavailable(reason, message, hint string) *fault.Error {
	return fault.New(fault.Unavailable, reason, "%s", message).WithHint("%s", hint).WithRetry(false)
}

// ElementGone says that a handle no longer leads to an element.
func ElementGone() *fault.Error {
	return fault.New(fault.Conflict, ReasonGone, "The element is no longer there.").
		WithHint("Call computer_observe again.")
}

// Unsupported says that an element does not offer an action, such as "press".
func Unsupported(action string) *fault.Error {
	return fault.New(fault.InvalidRequest, ReasonUnsupported, "The element does not offer %s.", action).
		WithHint("Use click, type or press with a key, which send real input.")
}

package desk

import "context"

// Open connects to the user's desktop. The context bounds only the connecting.
func Open(context.Context) (Desktop, error) {
	return nil, Unavailable("no_desktop", "This system's desktop is not supported.", "Use the browser tools.")
}

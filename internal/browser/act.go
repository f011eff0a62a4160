package browser

import "gangway/internal/browser/act"

// The operations that use a page.
const (
	Act  TabOp[act.Request, act.Outcome]  = "act"
	Wait TabOp[act.Condition, act.Waited] = "wait"
)

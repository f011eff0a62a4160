package task

import (
	"fmt"

	"gangway/internal/charset"
	"gangway/internal/run"
)

// Pending is the request that the task's agent waits on, or nil.
func (t Task) Pending() *run.Request {
	if t.Status != Running || t.Run == nil {
		return nil
	}
	return t.Run.Pending
}

// DescribePending is that request as a person must see it.
func (t Task) DescribePending() string {
	return fmt.Sprintf("The agent %s waits for your answer in %s.\n", charset.Visible(t.Run.WorkerProfile), t.ID) +
		charset.Labelled("Task", t.Title()) + t.Pending().Payload.Describe()
}

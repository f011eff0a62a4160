package supervisor

import (
	"context"

	"gangway/internal/browser/act"
	"gangway/internal/secret"
)

func (t *Tab) newActor() *act.Tab {
	return act.New(t.Page, act.Surroundings{
		Secrets: secret.New(t.tab.browser.supervisor.stateDir), Downloads: t.tab.browser.downloads, Gone: t.tab.gone,
		Opened: func() (ids []string) {
			for _, opened := range t.Opened() {
				ids = append(ids, opened.ID)
			}
			return ids
		},
	})
}

func actOn(ctx context.Context, t *Tab, request act.Request) (act.Outcome, error) {
	return t.actor.Act(ctx, request)
}

func waitOn(ctx context.Context, t *Tab, condition act.Condition) (act.Waited, error) {
	return t.actor.Wait(ctx, condition)
}

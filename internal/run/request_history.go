package run

import (
	"encoding/json"
	"os"
	"strings"
	"time"

	"gangway/internal/agent"
)

// RequestNews says that a request was made, or how it ended.
type RequestNews struct {
	At time.Time
	// Made is set for a new request. Otherwise the one before has ended.
	Made *Request
	// Ending is approved, denied, answered, expired or stale, and By who answered.
	Ending, By string
}

// RequestNews returns what the events after a cursor say of requests, and the next cursor.
// It stops at damage, which reading the run's events reports.
func (e *Engine) RequestNews(ref Ref, after int64) (news []RequestNews, next int64) {
	// Most runs ask nothing, and their logs may be long.
	if made, _ := os.ReadDir(e.folder(ref).path(requestsName)); len(made) == 0 {
		return nil, after
	}
	for {
		page, err := e.Events(ref, after, MaxEventsPerPage, MaxEventLogBytes)
		for _, event := range page.Events {
			if n := newsOf(event); n.Made != nil || n.Ending != "" {
				news = append(news, n)
			}
		}
		if after = page.Next; err != nil || !page.More {
			return news, after
		}
	}
}

func newsOf(event Event) RequestNews {
	news := RequestNews{At: event.CreatedAt}
	switch event.Type {
	case agent.KindApproval + ".requested", agent.KindQuestion + ".requested":
		if made := new(Request); json.Unmarshal(event.Payload, made) == nil && made.ID != "" {
			news.Made = made
		}
	case "interaction." + requestExpired, "interaction." + requestStale:
		news.Ending = strings.TrimPrefix(event.Type, "interaction.")
	case "approval.resolved", "question.answered":
		var answer requestEvent
		_ = json.Unmarshal(event.Payload, &answer) // It was answered all the same.
		news.Ending, news.By = "answered", answer.By
		if answer.Decision.Approves() {
			news.Ending = "approved"
		} else if answer.Decision != "" {
			news.Ending = "denied"
		}
	}
	return news
}

package store

import (
	"database/sql/driver"
	"encoding/json"

	"gangway/internal/ident"
)

// spanColumn is a span as a row holds it.
type spanColumn ident.Span

func (s spanColumn) Value() (driver.Value, error) {
	if !ident.Span(s).Correlated() {
		return "", nil
	}
	encoded, err := json.Marshal(s)
	return string(encoded), err
}

// Scan takes a damaged span for none, since the work matters more than its link.
func (s *spanColumn) Scan(value any) error {
	if text, _ := value.(string); json.Unmarshal([]byte(text), s) != nil {
		*s = spanColumn{}
	}
	return nil
}

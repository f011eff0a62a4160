package fault_test

import (
	"testing"

	"gangway/internal/fault"
)

func TestSuggestionIsOnlyOfWhatIsNear(t *testing.T) {
	for typed, want := range map[string]string{"pth": "The nearest is path. ", "file_path": "The nearest is path. ", "QUERY": "The nearest is query. ", "pattern": "", "wait_ms": ""} {
		if got := fault.Suggestion(typed, []string{"query", "after", "path"}); got != want {
			t.Errorf("%s: %q", typed, got)
		}
	}
}

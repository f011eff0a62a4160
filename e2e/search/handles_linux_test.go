package search_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestStoppingEarlyLeavesNothingOpen(t *testing.T) {
	m := harness.NewMachine(t)
	for i := range 600 {
		touch(m, fmt.Sprintf("d%d/e%d/f", i%30, i))
	}
	// Searched to its end, this line would take hours.
	m.Write("d1/slow", strings.Repeat("ab", 10<<20))
	slow := args{"query": strings.Repeat("[ab]{1000}", 20) + "[cd]", "regex": true}
	s := m.Start()
	holds := func(name string) bool {
		dir := fmt.Sprintf("/proc/%d/fd/", s.Process.Process.Pid)
		descriptors, err := os.ReadDir(dir)
		harness.Check(t, err)
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(dir + descriptor.Name()); strings.HasPrefix(target, m.Path(name)) {
				return true
			}
		}
		return false
	}

	s.OK("search_text", args{"query": "x", "max_results": 1})
	s.OK("list_files", args{"depth": 9, "max_results": 3})
	// The pass that follows a search holds folders for a while. No finalizer would close a leaked one.
	harness.Eventually(t, "a full page has left nothing open", func() bool { return !holds(".") })

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = s.CallTool(ctx, &mcp.CallToolParams{Name: "search_text", Arguments: slow}) }()
	harness.Eventually(t, "the slow file is open", func() bool { return holds("d1/slow") })
	cancel()
	cancelled := time.Now()
	harness.Eventually(t, "the cancelled search has let go", func() bool { return !holds(".") })
	if time.Since(cancelled) > 30*time.Second {
		t.Fatal("the search ended at its time limit, not when it was cancelled")
	}
}

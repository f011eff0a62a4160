package compat_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
)

// productSource is the text of internal/ without its tests. No run of the binary would show every variable and error.
var productSource = sync.OnceValues(func() (string, error) {
	var all strings.Builder
	err := filepath.WalkDir(filepath.Join(harness.Root(), "internal"), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = os.ReadFile(path)
			all.Write(text)
		}
		return err
	})
	return all.String(), err
})

func TestEnvironmentVariables(t *testing.T) {
	t.Parallel()
	source, err := productSource()
	harness.Check(t, err)
	s := surface{}
	read := regexp.MustCompile(`os\.(?:Getenv|LookupEnv)\("((?:GANGWAY|ENGINEERING_MCP|SERVERFS|NATS)_\w+|TRACEPARENT|XDG_STATE_HOME)"\)`)
	for _, match := range read.FindAllStringSubmatch(source, -1) {
		s[match[1]] = traits{}
	}
	keeps(t, "environment", s)
}

func TestErrorCodesAndReasons(t *testing.T) {
	t.Parallel()
	source, err := productSource()
	harness.Check(t, err)
	s, codes, reasons := surface{}, map[string]string{}, map[string][]string{}
	for _, match := range regexp.MustCompile(`\t(\w+) +Code = "(\w+)"`).FindAllStringSubmatch(source, -1) {
		codes[match[1]], s["code "+match[2]] = match[2], traits{}
	}
	for _, match := range regexp.MustCompile(`New\((?:fault\.)?(\w+), "(\w+)",`).FindAllStringSubmatch(source, -1) {
		if code := codes[match[1]]; code != "" {
			reasons[match[2]] = append(reasons[match[2]], code)
		}
	}
	for reason, under := range reasons {
		s["reason "+reason] = traits{includes: slices.Compact(slices.Sorted(slices.Values(under)))}
	}
	// A reason may have moved into a helper's argument, where its code cannot be seen.
	promised, _ := readSnapshot(snapshotPath("errors")) // keeps reports that.
	for subject, was := range promised {
		if reason, ok := strings.CutPrefix(subject, "reason "); ok && s[subject] == nil && strings.Contains(source, `"`+reason+`"`) {
			s[subject] = was
		}
	}
	keeps(t, "errors", s)
}

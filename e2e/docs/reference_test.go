package docs

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

var update = flag.Bool("update", false, "rewrite docs/cli.md")

// helpPages asks the binary for each command's help once.
type helpPages struct {
	machine *harness.Machine
	known   map[string]string
}

func (h *helpPages) of(path []string) string {
	name := strings.Join(path, " ")
	if h.known == nil {
		h.known = map[string]string{}
	}
	if _, ok := h.known[name]; !ok {
		h.known[name] = strings.ReplaceAll(h.machine.Gangway(slices.Concat(path, []string{"--help"})...).Stdout, "\r\n", "\n")
	}
	return h.known[name]
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z0-9-]*) +[A-Z]`)
	// A command may have both subcommands and arguments of its own.
	usageWithArguments = regexp.MustCompile(`(?m)^Usage:\n  gangway[a-z0-9 -]* \[?[A-Z]`)
	helpBoilerplate    = regexp.MustCompile(`(?m)^(Global Flags:\n(.+\n)+|  -h, --help .*\n|Use "gangway.*\n)`)
	emptyFlags         = regexp.MustCompile(`(?m)^Flags:\n$`)
)

func (h *helpPages) subcommands(path []string) (names []string) {
	_, afterUsage, _ := strings.Cut(h.of(path), "[command]\n")
	for _, match := range listedCommand.FindAllStringSubmatch(afterUsage, -1) {
		names = append(names, match[1])
	}
	return names
}

func (h *helpPages) takesArguments(path []string) bool {
	return usageWithArguments.MatchString(h.of(path))
}

func (h *helpPages) hasFlag(path []string, name string) bool {
	return regexp.MustCompile(`(?m)^ +(-\w, )?` + regexp.QuoteMeta(name) + `[ ,\[]`).MatchString(h.of(path))
}

const referenceHead = "# Command reference\n\nGenerated from `gangway --help` by `go test ./e2e/docs -run Reference -update`. Every command takes the flags of the first.\n"

func (h *helpPages) write(page *strings.Builder, path []string) {
	text := emptyFlags.ReplaceAllString(helpBoilerplate.ReplaceAllString(h.of(path), ""), "")
	fmt.Fprintf(page, "\n%s %s\n\n```text\n%s\n```\n", strings.Repeat("#", max(2, len(path)+1)), strings.Join(slices.Concat([]string{"gangway"}, path), " "), strings.TrimSpace(text))
	for _, name := range h.subcommands(path) {
		// These two are cobra's own, and their help differs by system.
		if len(path) > 0 || name != "help" && name != "completion" {
			h.write(page, slices.Concat(path, []string{name}))
		}
	}
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	var page strings.Builder
	page.WriteString(referenceHead)
	(&helpPages{machine: harness.NewMachine(t)}).write(&page, nil)
	file := filepath.Join(harness.Root(), "docs", "cli.md")
	if *update {
		harness.Check(t, os.WriteFile(file, []byte(page.String()), 0o644))
	}
	if stored, _ := os.ReadFile(file); strings.ReplaceAll(string(stored), "\r\n", "\n") != page.String() {
		t.Fatal("run: go test ./e2e/docs -run Reference -update")
	}
}

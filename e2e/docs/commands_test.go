package docs

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"gangway/e2e/harness"
	"gangway/internal/config"
)

// shownCommands gives the arguments of each gangway command in shell text.
func shownCommands(text string) (commands [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "gangway" {
			continue
		}
		var words []string
		for _, word := range call.Args[1:] {
			// What only a running shell knows stands as a number, which most flags take.
			value, err := expand.Literal(&expand.Config{Env: expand.FuncEnviron(func(string) string { return "1" })}, word)
			if err != nil {
				value = "1"
			}
			words = append(words, value)
		}
		commands = append(commands, words)
	}
	return commands, nil
}

// checker judges a command without running it, by the binary's help and its tools' schemas.
type checker struct {
	help    *helpPages
	schemas map[string]*jsonschema.Schema
}

func newChecker(t *testing.T) checker {
	m := harness.NewMachine(t)
	// The example plugin's tools are shown too. Listing them makes no request.
	for _, b := range readPage(t, "docs/plugins-http.md").blocks {
		if strings.HasPrefix(b.text, "# notes.toml") {
			m.Write("../notes.toml", b.text)
		}
	}
	m.Configure("[plugins.notes]\ndefinition = 'notes.toml'\n")
	return checker{help: &helpPages{machine: m}, schemas: inputSchemas(t, m, config.RoleOwner)}
}

// inputSchemas has those of every tool that a task role can be offered.
func inputSchemas(t *testing.T, m *harness.Machine, role string) map[string]*jsonschema.Schema {
	var listing struct {
		Tools []struct {
			Name        string
			InputSchema *jsonschema.Schema
		}
	}
	printed := m.Gangway("tools", "--json", "--profile", "full", "--task-role", role, "--toolsets", strings.Join(config.Toolsets(), ","))
	harness.Check(t, json.Unmarshal([]byte(printed.Stdout), &listing))
	schemas := map[string]*jsonschema.Schema{}
	for _, tool := range listing.Tools {
		schemas[tool.Name] = tool.InputSchema
	}
	return schemas
}

var commandName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

func (c checker) check(words []string) error {
	var path []string
	for len(words) > 0 && commandName.MatchString(words[0]) && len(c.help.subcommands(path)) > 0 {
		if !slices.Contains(c.help.subcommands(path), words[0]) {
			if c.help.takesArguments(path) {
				break
			}
			return fmt.Errorf("there is no command %q", words[0])
		}
		path, words = append(path, words[0]), words[1:]
	}
	for _, word := range words {
		if word == "--" {
			break
		}
		if flag, _, _ := strings.Cut(word, "="); len(flag) > 1 && flag[0] == '-' && !c.help.hasFlag(path, flag) {
			return fmt.Errorf("there is no flag %s", flag)
		}
	}
	if slices.Equal(path, []string{"call"}) && len(words) > 0 && words[0] == strings.ToLower(words[0]) && words[0][0] != '-' {
		return c.checkCall(words[0], words[1:])
	}
	return nil
}

func (c checker) checkCall(tool string, rest []string) error {
	schema := c.schemas[tool]
	if schema == nil {
		return fmt.Errorf("there is no tool %s", tool)
	}
	if len(rest) == 0 || !strings.HasPrefix(rest[0], "{") {
		for _, word := range rest {
			if name, _, isPair := strings.Cut(word, "="); isPair && !strings.HasPrefix(name, "-") && schema.Properties[name] == nil {
				return fmt.Errorf("%s has no argument %s", tool, name)
			}
		}
		return nil
	}
	var arguments map[string]any
	resolved, err := schema.Resolve(nil)
	if err = errors.Join(err, json.Unmarshal([]byte(rest[0]), &arguments)); err != nil {
		return err
	}
	for name := range arguments {
		if schema.Properties[name] == nil {
			return fmt.Errorf("%s has no argument %s", tool, name)
		}
	}
	return resolved.Validate(arguments)
}

func TestEveryCommandShownExists(t *testing.T) {
	t.Parallel()
	c, checked := newChecker(t), 0
	for _, p := range manual(t) {
		var commands [][]string
		for _, b := range p.blocks {
			if b.language == "sh" {
				shown, err := shownCommands(b.text)
				if commands = append(commands, shown...); err != nil {
					t.Errorf("%s, under %q: %v", p.name, b.heading, err)
				}
			}
		}
		for _, code := range codePattern.FindAllStringSubmatch(p.prose, -1) {
			// A synopsis is no shell text, but its words can be judged all the same.
			if shown, err := shownCommands(code[1]); err == nil {
				commands = append(commands, shown...)
			} else if words := strings.Fields(code[1]); len(words) > 0 && words[0] == "gangway" {
				commands = append(commands, words[1:])
			}
		}
		for _, words := range commands {
			if err := c.check(words); err != nil {
				t.Errorf("%s: gangway %s: %v", p.name, strings.Join(words, " "), err)
			}
			checked++
		}
	}
	if checked < 100 {
		t.Errorf("only %d commands were found", checked)
	}
	for _, wrong := range []string{
		"stats", "job lsit", "job list --inactive", "call reed_file", `call read_file {"file":"a"}`, `call read_file {"path":1}`, "call read_file {}", "call read_file file=a",
	} {
		if c.check(strings.Fields(wrong)) == nil {
			t.Errorf("gangway %s passed", wrong)
		}
	}
}

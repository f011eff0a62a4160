package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"gangway/internal/tool"
)

const referenceHead = `# Tool reference

Generated from the declarations by ` + "`gangway tools --markdown --profile full`" + `.
A ` + "`*`" + ` marks a required argument. [Protocol](protocol.md) describes results, errors and limits.
`

// printReference writes docs/tools.md.
func printReference(out io.Writer, tools []*tool.Tool) error {
	page := &strings.Builder{}
	page.WriteString(referenceHead)
	for i, t := range tools {
		if i == 0 || t.Toolset != tools[i-1].Toolset {
			fmt.Fprintf(page, "\n## Toolset: %s\n", t.Toolset)
		}
		fmt.Fprintf(page, "\n### %s\n\n%s\n\nEffect: %s. Needs the `%s` profile.\n", t.Name, escapeMarkdown(t.Description), t.Effect, t.Needs())
		if len(t.InputSchema().Properties) > 0 {
			page.WriteString("\n| Argument | Type | Default | Notes |\n|---|---|---|---|\n")
			writeArguments(page, t.InputSchema())
		}
		if output := t.OutputSchema(); output != nil {
			fmt.Fprintf(page, "\nReturns `%s`.\n", fieldNames(output))
		} else {
			page.WriteString("\nReturns its payload, then one line of JSON facts.\n")
		}
	}
	_, err := io.WriteString(out, page.String())
	return err
}

func writeArguments(page io.Writer, input *tool.Schema) {
	eachArgument("", input, func(name string, required bool, p *tool.Schema) {
		kind := typeOf(p)
		if p.Enum != nil {
			kind = "`" + strings.Join(p.Enum, "`, `") + "`"
		}
		fmt.Fprintf(page, "| `%s`%s | %s | %s | %s |\n", name, when(required, ` \*`), kind, p.Default, escapeMarkdown(notes(p)))
	})
}

// eachArgument visits the members of an object, and those of its lists' items.
func eachArgument(prefix string, object *tool.Schema, visit func(name string, required bool, p *tool.Schema)) {
	for _, p := range object.Properties {
		visit(prefix+p.Name, slices.Contains(object.Required, p.Name), p.Schema)
		if p.Items != nil {
			eachArgument(prefix+p.Name+"[].", p.Items, visit)
		}
	}
}

func typeOf(s *tool.Schema) string {
	if s.Items != nil {
		return s.Type + " of " + s.Items.Type
	}
	return s.Type
}

func notes(s *tool.Schema) string {
	var parts []string
	if s.Description != "" {
		parts = append(parts, strings.TrimSuffix(s.Description, "."))
	}
	for i, bound := range []*int64{s.Minimum, s.Maximum, s.MaxItems} {
		if bound != nil {
			parts = append(parts, fmt.Sprintf([]string{"At least %d", "At most %d", "At most %d items"}[i], *bound))
		}
	}
	return strings.Join(parts, ". ")
}

// fieldNames leaves out the two fields that every result may have.
func fieldNames(object *tool.Schema) string {
	var names []string
	for _, p := range object.Properties {
		switch {
		case p.Name == "notice" || p.Name == "error":
		case p.Items != nil && len(p.Items.Properties) > 0:
			names = append(names, p.Name+": ["+fieldNames(p.Items)+"]")
		case len(p.Properties) > 0:
			names = append(names, p.Name+": "+fieldNames(p.Schema))
		default:
			names = append(names, p.Name)
		}
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func escapeMarkdown(text string) string {
	return strings.NewReplacer("*", `\*`, "|", `\|`, "<", `\<`).Replace(text)
}

package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gangway/internal/tool"
)

// terminal shows forms as a host would. Their texts are already fit to print.
type terminal struct {
	in  *bufio.Reader
	out io.Writer
}

// fill returns nil if the person leaves a required field, or every field, empty.
func (t terminal) fill(ctx context.Context, form *tool.Form) tool.Filled {
	fmt.Fprintf(t.out, "%s\n", form.Message)
	var filled tool.Filled
	for _, field := range form.Fields {
		value := t.ask(ctx, field)
		switch {
		case value == nil && field.Required || ctx.Err() != nil:
			return nil
		case value == nil:
			continue
		case filled == nil:
			filled = tool.Filled{}
		}
		filled[field.Name] = value
	}
	return filled
}

func (t terminal) ask(ctx context.Context, field tool.Field) any {
	fmt.Fprintln(t.out, field.Title)
	for i, choice := range field.Choices {
		fmt.Fprintf(t.out, "  %d  %s\n", i+1, choice.Label)
	}
	for {
		fmt.Fprintf(t.out, "%s%sEnter skips> ", when(field.Toggle, "y or n; "), when(field.Choices != nil, "A number; "))
		line := t.readLine(ctx)
		number, _ := strconv.Atoi(line) // Anything else is 0, which no choice has.
		switch word := strings.ToLower(line); {
		case line == "":
			return nil
		case field.Toggle && slices.Contains([]string{"y", "yes", "n", "no"}, word):
			return word[0] == 'y'
		case number >= 1 && number <= len(field.Choices):
			return field.Choices[number-1].Value
		case !field.Toggle && field.Choices == nil:
			return line
		}
	}
}

// readLine is "" at the end of input, and after an interrupt.
func (t terminal) readLine(ctx context.Context) string {
	if ctx.Err() != nil {
		return ""
	}
	lines := make(chan string, 1)
	go func() {
		line, _ := t.in.ReadString('\n')
		lines <- strings.TrimSpace(line)
	}()
	select {
	case line := <-lines:
		return line
	case <-ctx.Done():
		return ""
	}
}

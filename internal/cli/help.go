package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// groupCommands sorts the root's help by what a person has come to do. A command that no group names goes in the last.
func groupCommands(root *cobra.Command) {
	groups := []struct {
		title    string
		commands []string
	}{
		{"Get started:", []string{"setup", "doctor", "tools", "call"}},
		{"See and undo work:", []string{"status", "dashboard", "undo", "job", "events", "lease"}},
		{"Delegate to coding agents:", []string{"task", "approve", "profiles", "adapter"}},
		{"Serve hosts:", []string{"stdio", "serve", "gateway", "connect", "service", "agent-socket", "c2c-client"}},
		{"Decide who connects:", []string{"account", "token", "machine", "rotate-secrets"}},
		{"More:", nil},
	}
	last := groups[len(groups)-1].title
	root.SetHelpCommandGroupID(last)
	root.SetCompletionCommandGroupID(last)
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range root.Commands() {
			if cmd.GroupID == "" && (group.commands == nil || slices.Contains(group.commands, cmd.Name())) {
				cmd.GroupID = group.title
			}
		}
	}
}

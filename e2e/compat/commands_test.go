package compat_test

import (
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gangway/internal/cli"
)

func TestCommandsAndFlags(t *testing.T) {
	s := surface{}
	s.addCommand(cli.Commands())
	keeps(t, "commands", s)
}

// addCommand takes hidden commands too: service definitions and older processes name them.
func (s surface) addCommand(cmd *cobra.Command) {
	var counts []int
	for count := range 5 {
		if cmd.ValidateArgs(slices.Repeat([]string{"word"}, count)) == nil {
			counts = append(counts, count)
		}
	}
	path := cmd.CommandPath()
	s[path] = traits{}
	s[path+" argument counts"] = traits{includes: counts}
	for _, alias := range cmd.Aliases {
		s[path+" alias "+alias] = traits{}
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		own := traits{"type": flag.Value.Type(), "default": flag.DefValue}
		if flag.Shorthand != "" {
			own["shorthand"] = flag.Shorthand
		}
		if cmd.PersistentFlags().Lookup(flag.Name) != nil {
			own["inherited"] = true
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			own[accepts] = traits{"required": true}
		}
		s[path+".--"+flag.Name] = own
	})
	for _, sub := range cmd.Commands() {
		s.addCommand(sub)
	}
}

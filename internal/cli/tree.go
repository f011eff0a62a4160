package cli

import "github.com/spf13/cobra"

// Commands is the whole command tree, for making man pages and completions.
func Commands() *cobra.Command { return newRoot(&shared{}) }

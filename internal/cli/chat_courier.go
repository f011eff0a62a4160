package cli

import (
	"github.com/spf13/cobra"

	"gangway/internal/chat"
)

// chatCourierCommand is how a server sends a message to a chat agent. It loads no configuration.
func chatCourierCommand() *cobra.Command {
	return &cobra.Command{
		Use: chat.CourierCommand + " STATE-DIR MESSAGE", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return chat.Carry(cmd.Context(), args[0], args[1]) },
	}
}

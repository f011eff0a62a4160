// Gangway is an MCP server that lets an AI host work on this machine.
package main

import (
	"os"

	_ "gangway/cmd/gangway/early"
	"gangway/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}

// Command switched is `gangway stdio` with a switch that the product does not
// have: -record=false turns the record of calls off, to measure what it costs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	_ "gangway/cmd/gangway/early"
	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/mcpserver"
)

func main() {
	record := flag.Bool("record", true, "record calls")
	flag.Parse()
	if err := serve(*record); err != nil {
		fmt.Fprintln(os.Stderr, "switched:", err)
		os.Exit(1)
	}
}

func serve(record bool) error {
	settings, err := config.Load(config.Flags{Workspaces: []string{"."}})
	if err != nil {
		return err
	}
	a, err := app.New(settings, os.Stderr)
	if err != nil {
		return err
	}
	defer a.Close()
	if !record {
		a.Dispatcher.Recorder = nil
	}
	options := mcpserver.Options{Backend: mcpserver.Local(a.Dispatcher), Caller: a.LocalCaller(), Version: app.Version(), Log: a.Log}
	return mcpserver.ServeStdio(context.Background(), options, os.Stdin, os.Stdout)
}

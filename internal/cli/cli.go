// Package cli is the command line. Each command has its own file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/platform/proc"
	"gangway/internal/platform/sandbox"
	"gangway/internal/tool"
)

// errReported ends a command with status 1 after it has said why itself.
var errReported = errors.New("failed")

// shared holds the flags that every command takes.
type shared struct {
	config.Flags
	json bool
	// attend, if set, is given the App of a server, and returns what to do before that closes.
	attend  func(*app.App) (leave func())
	service *runningService
}

// Main runs the command line and returns the exit status.
func Main() int {
	if len(os.Args) == 2 && os.Args[1] == sandbox.EnterCommand {
		return enterSandbox()
	}
	if len(os.Args) > 2 && os.Args[1] == proc.KeepCommand {
		return proc.Keep(os.Args[2:])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	flags := &shared{}
	cmd, err := newRoot(flags).ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		flags.report(cmd, err)
	}
	return 1
}

// Commands returns the tree of commands and flags, to be looked at.
func Commands() *cobra.Command { return newRoot(&shared{}) }

func newRoot(flags *shared) *cobra.Command {
	root := &cobra.Command{
		Use:     "gangway",
		Short:   "Let an AI host work on this machine: files, git and commands, over MCP",
		Version: app.Version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetVersionTemplate("gangway {{.Version}}\n")
	set := root.PersistentFlags()
	set.StringArrayVar(&flags.Workspaces, "workspace", nil, "a folder to work in, as `[ALIAS=]DIR`; repeatable")
	set.StringVar(&flags.Profile, "profile", "", "review, edit, agent or full (default agent)")
	set.StringSliceVar(&flags.Toolsets, "toolsets", nil, "the toolsets to offer (default files,git,jobs,context)")
	set.StringVar(&flags.Config, "config", "", "the configuration `FILE`")
	set.StringVar(&flags.StateDir, "state-dir", "", "the `DIR` that holds the ledger, jobs and undo history")
	set.StringVar(&flags.Protocol, "protocol", "", "any, or current for MCP 2026-07-28 alone (default any)")
	set.StringVar(&flags.TaskRole, "task-role", "", "owner, or junior or principal to claim tasks; turns the agents toolset on")
	set.StringVar(&flags.Env, "env", "", "use a separate configuration and state, such as dev")
	set.StringVar(&flags.LogLevel, "log-level", "", "debug, info, warn or error (default info)")
	set.StringVar(&flags.WorkerProfiles, "worker-profiles", "", "the `FILE` that describes coding agents beside the built-in ones")
	set.BoolVar(&flags.json, "json", false, "print JSON")
	root.AddCommand(
		stdioCommand(flags),
		c2cCommand(flags),
		agentSocketCommand(flags),
		serveCommand(flags),
		dashboardCommand(flags),
		connectCommand(flags),
		callCommand(flags),
		toolsCommand(flags),
		superviseCommand(),
		superviseBrowserCommand(),
		ringCommand(),
		chatCourierCommand(),
		jobCommand(flags),
		taskCommand(flags),
		approveCommand(flags),
		undoCommand(flags),
		leaseCommand(flags),
		resourceCommand(flags),
		setupCommand(flags),
		exportCommand(flags),
		importCommand(flags),
		uninstallCommand(flags),
		browserCommand(flags),
		serviceCommand(flags),
		statusCommand(flags),
		eventsCommand(flags),
		doctorCommand(flags),
		rulesCommand(flags),
		profilesCommand(flags),
		adapterCommand(flags),
		clustered(gatewayCommand(flags)),
		clustered(machineCommand(flags)),
		clustered(accountCommand(flags)),
		clustered(tokenCommand(flags)),
		clustered(rotateSecretsCommand(flags)),
	)
	for _, group := range root.Commands() {
		if !group.Runnable() {
			// Or cobra answers a mistyped subcommand with help, and exit status 0.
			group.Args, group.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	groupCommands(root)
	return root
}

// withApp runs a command that also works with no workspace.
func (s *shared) withApp(cmd *cobra.Command, run func(*app.App) error) error {
	settings, err := config.Load(s.Flags)
	if err != nil {
		return err
	}
	a, err := app.New(settings, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer a.Close()
	if s.attend != nil {
		defer s.attend(a)()
	}
	a.Jobs.Settle()
	return run(a)
}

// withWorkspace runs a command that needs a workspace.
func (s *shared) withWorkspace(cmd *cobra.Command, run func(*app.App) error) error {
	return s.withApp(cmd, func(a *app.App) error {
		if a.Settings.NoWorkspace != nil {
			return a.Settings.NoWorkspace
		}
		return run(a)
	})
}

// coded takes an error with no code for a mistake on the command line.
func coded(cmd *cobra.Command, err error) *fault.Error {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	return fault.New(fault.InvalidRequest, "usage", "%s", strings.TrimSpace(err.Error())).WithHint("Usage: %s. See %s --help.", cmd.UseLine(), cmd.CommandPath())
}

func (s *shared) report(cmd *cobra.Command, err error) {
	coded := coded(cmd, err)
	if s.json {
		fmt.Fprintf(cmd.OutOrStdout(), "%s\n", charset.VisibleJSON(tool.Failure(coded).Facts))
		return
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "gangway: %s (%s: %s)\n%s\n", charset.VisibleLines(coded.Message), coded.Code, coded.Details.Reason, charset.VisibleLines(coded.Hint))
	if cause := coded.Unwrap(); cause != nil && coded.Code != fault.InvalidRequest {
		fmt.Fprintf(cmd.ErrOrStderr(), "Cause: %s\n", charset.VisibleLines(cause.Error()))
	}
}

func printJSON(out io.Writer, value any) error {
	encoded, err := plainjson.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintf(out, "%s\n", charset.VisibleJSON(encoded))
	}
	return err
}

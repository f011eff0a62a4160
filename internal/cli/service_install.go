package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gangway/internal/daemon"
	"gangway/internal/fault"
	"gangway/internal/hostconfig"
	"gangway/internal/identity"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/remote/relay"
)

const installName = "install"

// serviceInstallCommand has the real commands under it, so that their flags and help are the same.
func serviceInstallCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use: installName, Short: "Run a command now and at every login, in place of this environment's earlier service",
		Example: "  gangway service install serve --workspace ~/src/app --public-url https://mcp.example.com",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fault.New(fault.InvalidRequest, "usage", "Name what the service is to run.").WithHint("Add serve, gateway or connect, with its flags.")
		},
	}
	set := cmd.PersistentFlags()
	set.Bool("system", false, "install for the machine's systemd, as root, in place of the user's")
	set.Bool("dry-run", false, "print the service manager's entry, and install nothing")
	set.StringArray("pass-env", nil, "also give the service this variable's present value, by `NAME`; repeatable")
	cmd.AddCommand(serveCommand(flags), clustered(gatewayCommand(flags)), connectCommand(flags))
	return cmd
}

// install leaves a running service alone unless its replacement passes the check.
func (u *unattended) install(args []string) error {
	ctx := u.cmd.Context()
	definition, err := u.define(args)
	if err != nil {
		return err
	}
	s, err := daemon.FindService(u.flags.Env)
	if err != nil {
		return err
	}
	if err := s.Choose(definition.System); err != nil {
		return err
	}
	binary, err := hostconfig.OwnPath()
	if err != nil {
		return err
	}
	if hostconfig.IsTemporary(binary) {
		return fault.New(fault.InvalidRequest, "own_path", "This is a temporary binary from go run.").WithHint("Install it with go install first.")
	}
	entry, err := s.Render(binary)
	if err != nil {
		return err
	}
	if _, err := u.verify(args, s.Address()); err != nil {
		return err
	}
	if dryRun, _ := u.cmd.Flags().GetBool("dry-run"); dryRun {
		return u.printEntry(s.File(), entry)
	}
	if err := s.Install(ctx, definition, entry); err != nil {
		return err
	}
	return u.startInstalled(s)
}

func (u *unattended) printEntry(file, entry string) error {
	if u.flags.json {
		return printJSON(u.cmd.OutOrStdout(), map[string]string{"file": file, "entry": entry})
	}
	_, err := fmt.Fprint(u.cmd.OutOrStdout(), entry)
	return err
}

// startInstalled makes the first owner here, where a person sees the password, and shows it even if the start fails.
func (u *unattended) startInstalled(s *daemon.Service) error {
	var owner identity.Account
	var password string
	if u.cmd.Name() != "connect" {
		if err := u.flags.withDirectory(u.cmd, func(d directory) (err error) {
			owner, password, err = d.FirstOwner(d.ctx)
			return err
		}); err != nil {
			return err
		}
	}
	failure := s.Start(u.cmd.Context())
	status := serviceStatus{ServiceStatus: s.Status()}
	if failure != nil {
		status.State, status.Problem = "failed", fault.From(failure)
	}
	if password != "" {
		if status.Account = identity.NameOf(owner.ID); !isKept(u.cmd.OutOrStdout()) {
			status.Password = password
		}
	}
	if err := status.print(u.cmd, u.flags.json); err != nil || failure == nil {
		return err
	}
	return errReported
}

// define freezes the command line, the folder that its paths start from, and the variables that matter.
func (u *unattended) define(args []string) (definition daemon.Definition, err error) {
	flags := u.cmd.Flags()
	if token := flags.Lookup("token-file"); token != nil && token.Value.String() == "-" {
		return definition, fault.New(fault.InvalidRequest, "token_file", "A service has no standard input.").WithHint("Save the join token to a file, and name that.")
	}
	definition.Args = []string{u.cmd.Name()}
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Name == "json" || u.cmd.Parent().PersistentFlags().Lookup(flag.Name) != nil {
			return
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList && flag.Value.Type() == "stringArray" {
			values = list.GetSlice()
		} else if isList {
			// It prints as a line of CSV in brackets, and reads one without.
			values[0] = values[0][1 : len(values[0])-1]
		}
		for _, value := range values {
			definition.Args = append(definition.Args, "--"+flag.Name+"="+value)
		}
	})
	definition.Args = append(definition.Args, args...)
	definition.System, _ = flags.GetBool("system")
	if definition.Dir, err = os.Getwd(); err != nil {
		return definition, fault.FromOS(err, ".")
	}
	passed, _ := flags.GetStringArray("pass-env")
	if definition.Env, err = serviceEnvironment(definition.Dir, passed); err != nil {
		return definition, err
	}
	if clusterOf(u.cmd) != "" {
		definition.Env = append(definition.Env, relay.Credentials()...)
	}
	for _, text := range slices.Concat(definition.Args, definition.Env, []string{definition.Dir}) {
		if name, _, _ := strings.Cut(text, "="); !utf8.ValidString(text) {
			return definition, fault.New(fault.InvalidRequest, "unsafe_value", "%q is not valid UTF-8.", name).WithHint("Rename it, or name a link to it.")
		}
	}
	return definition, nil
}

// serviceEnvironment is what a build needs, Gangway's own settings, and what was asked for.
func serviceEnvironment(dir string, passed []string) ([]string, error) {
	for _, name := range passed {
		if _, set := os.LookupEnv(name); !set {
			name, _, _ = strings.Cut(name, "=")
			return nil, fault.New(fault.InvalidRequest, "pass_env", "The variable %q is not set, or was given with a value.", name).WithHint("Export it, and give --pass-env only its name.")
		}
	}
	env, err := job.Environment(policy.Agent, dir, nil)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); isSetting(name) || slices.Contains(passed, name) {
			env = append(env, entry)
		}
	}
	return env, err
}

// isSetting holds for the variables that configure Gangway itself.
func isSetting(name string) bool {
	return slices.Contains([]string{
		"GANGWAY_CONFIG", "GANGWAY_STATE_DIR", "GANGWAY_WORKSPACE", "GANGWAY_NATS", "GANGWAY_AGENT_SOCKET", "GANGWAY_WORKER_PROFILES", "GANGWAY_JEV_API_KEY",
		"ENGINEERING_MCP_WORKER_PROFILES", "SERVERFS_JEV_API_KEY", "XDG_CONFIG_HOME", "XDG_STATE_HOME",
	}, name)
}

package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/daemon"
	"gangway/internal/fault"
	"gangway/internal/hostconfig"
	"gangway/internal/platform/proc"
)

// unattended is a command that serves until it is stopped: serve, gateway or connect.
type unattended struct {
	flags *shared
	cmd   *cobra.Command
	serve func(*cobra.Command, []string) error
	probe probe

	logFile, held    string
	keepAwake, check bool
}

// unattended gives a command a log file, a check and restarts, and lets a service run it.
func (s *shared) unattended(cmd *cobra.Command, probe probe) *cobra.Command {
	u, set := &unattended{flags: s, cmd: cmd, serve: cmd.RunE, probe: probe}, cmd.Flags()
	set.StringVar(&u.logFile, "log-file", "", "log to this `FILE`, which is rotated, in place of stderr")
	if u.works() {
		set.BoolVar(&u.keepAwake, "keep-awake", false, "hold off idle sleep while calls or jobs run")
	}
	set.BoolVar(&u.check, daemon.CheckFlag, false, "check the flags and the configuration, and serve nothing")
	set.StringVar(&u.held, daemon.HeldFlag, "", "")
	set.Lookup(daemon.HeldFlag).Hidden = true
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case u.check:
			return u.printVerdict(args)
		case cmd.Parent().Name() == installName:
			return u.install(args)
		}
		return u.run(args)
	}
	return cmd
}

// works is false for a gateway, which passes its calls on.
func (u *unattended) works() bool { return u.cmd.Name() != "gateway" }

// settings puts the flags before the configuration.
func (u *unattended) settings() (*config.Settings, error) {
	if err := u.checkApart(); err != nil {
		return nil, err
	}
	settings, err := config.Load(u.flags.Flags)
	if err != nil {
		return nil, err
	}
	settings.Service.LogFile = cmp.Or(config.Absolute(u.logFile), settings.Service.LogFile)
	if u.cmd.Flags().Changed("keep-awake") || !u.works() {
		settings.Service.KeepAwake = u.keepAwake
	}
	return settings, nil
}

// checkApart refuses a variable that would give every environment the same place.
func (u *unattended) checkApart() error {
	for _, setting := range [][2]string{{"GANGWAY_STATE_DIR", "state-dir"}, {"GANGWAY_CONFIG", "config"}, {"GANGWAY_NATS", "nats"}, {"GANGWAY_AGENT_SOCKET", "agent-socket"}} {
		if flag := u.cmd.Flags().Lookup(setting[1]); u.flags.Env != "" && os.Getenv(setting[0]) != "" && flag != nil && flag.Value.String() == "" {
			return fault.New(fault.InvalidRequest, "env_shared", "%s is set, so the environment %q would share it with the main one.", setting[0], u.flags.Env).
				WithHint("Unset it, or give --%s.", setting[1])
		}
	}
	return nil
}

// run serves, and becomes the next process when a restart is due.
func (u *unattended) run(args []string) (err error) {
	ctx, stop := context.WithCancel(u.cmd.Context())
	defer stop()
	life := daemon.Life{RestartID: os.Getenv(daemon.RestartVariable), Args: os.Args[1:]}
	stateDir := os.Getenv(daemon.RestartStateVariable)
	if life.RestartID != "" {
		_, _ = os.Unsetenv(daemon.RestartVariable), os.Unsetenv(daemon.RestartStateVariable) // The names are valid.
		proc.Succeed(stop)
	}
	defer func() {
		if err != nil && life.RestartID != "" && stateDir != "" {
			_ = daemon.FailRestart(stateDir, life.RestartID, err) // An overdue restart reads as failed too.
		}
	}()
	life.Env = os.Environ()
	if service := u.flags.service; service != nil {
		life.Binary, life.Args = service.binary, service.Args
	} else {
		life.Binary, _ = hostconfig.OwnPath() // Without one, a restart is refused.
	}
	settings, err := u.settings()
	if err != nil {
		return err
	}
	stateDir = cmp.Or(stateDir, settings.StateDir)
	closeLog, err := u.openLog(settings)
	if err != nil {
		return err
	}
	defer closeLog()
	return u.live(ctx, args, settings, life)
}

func (u *unattended) openLog(settings *config.Settings) (closeLog func(), err error) {
	service := u.flags.service
	if service != nil {
		settings.Service.LogFile = cmp.Or(settings.Service.LogFile, service.LogFile)
		service.LogFile = settings.Service.LogFile
	}
	if settings.Service.LogFile == "" {
		return func() {}, nil
	}
	log, err := daemon.OpenLog(settings.Service)
	if err != nil {
		return nil, err
	}
	if u.cmd.SetErr(log); service != nil {
		// Which also keeps a first password from being printed.
		u.cmd.SetOut(io.Discard)
	}
	return func() {
		// So that whoever started the command hears why it ended.
		u.cmd.SetErr(nil)
		_ = log.Close() // Nothing is buffered.
	}, nil
}

func (u *unattended) live(ctx context.Context, args []string, settings *config.Settings, life daemon.Life) error {
	for {
		serving, stop := context.WithCancel(ctx)
		life.Stop = stop
		var running *app.App
		u.flags.attend = func(a *app.App) func() {
			running = a
			return u.attend(serving, a, settings.Service, life)
		}
		u.cmd.SetContext(serving)
		err := u.serve(u.cmd, args)
		if stop(); running == nil {
			return err
		}
		if life.RestartID = running.Server.End(ctx, func(id string) error { return u.become(life, id, settings.StateDir) }); life.RestartID != "" {
			continue
		}
		if err != nil && settings.Service.LogFile != "" {
			running.Log.Error("stopped", "error", err, "hint", fault.From(err).Hint, "cause", fault.From(err).Unwrap())
		}
		return err
	}
}

// attend returns what must end before the App is closed.
func (u *unattended) attend(ctx context.Context, a *app.App, settings config.Service, life daemon.Life) (leave func()) {
	life.Ready = func(url, address string) {
		if settings.LogFile != "" {
			a.Log.Info("ready", "command", u.cmd.Name(), "version", app.Version(), "url", url)
		}
		u.flags.service.tell(daemon.Report{Live: true, Ready: true, URL: url, Address: address})
	}
	a.Server.Begin(life)
	u.flags.service.tell(daemon.Report{Live: true})
	var watching sync.WaitGroup
	if settings.KeepAwake {
		busy := a.WatchWork()
		watching.Go(func() { daemon.KeepAwake(ctx, busy, a.Log) })
	}
	return func() {
		life.Stop()
		watching.Wait()
	}
}

func (u *unattended) become(life daemon.Life, id, stateDir string) error {
	// On Windows this process stays, and must not keep the next from its files.
	if log, isLog := u.cmd.ErrOrStderr().(io.Closer); isLog && log != os.Stderr {
		_ = log.Close() // The next write opens it again.
	}
	if service := u.flags.service; service != nil {
		service.tell(daemon.Report{})
		service.release()
		defer func() { _ = service.occupy(context.Background()) }() // Only its status would be wrong.
	}
	return proc.Become(life.Binary, os.Args[1:], append(slices.Clip(life.Env), daemon.RestartVariable+"="+id, daemon.RestartStateVariable+"="+stateDir))
}

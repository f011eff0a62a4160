package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/charset"
	"gangway/internal/daemon"
)

func serviceCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "service", Short: "Have the system run serve, gateway or connect"}
	action := func(name, short string, act func(*daemon.Service, context.Context) error) *cobra.Command {
		return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := daemon.FindService(flags.Env)
			if err == nil {
				err = act(s, cmd.Context())
			}
			if err != nil {
				return err
			}
			return serviceStatus{ServiceStatus: s.Status()}.print(cmd, flags.json)
		}}
	}
	cmd.AddCommand(
		serviceInstallCommand(flags),
		action("start", "Start the service, and wait until it is ready", (*daemon.Service).Start),
		action("stop", "Stop the service until the next login or boot; jobs go on", (*daemon.Service).Stop),
		action("status", "Show whether the service runs, or why not", func(*daemon.Service, context.Context) error { return nil }),
		action("uninstall", "Stop and remove the service; state and logs stay", (*daemon.Service).Uninstall),
		serviceRunCommand(),
	)
	return cmd
}

type serviceStatus struct {
	daemon.ServiceStatus
	// Account and Password are those of a first owner that install made.
	Account  string `json:"account,omitempty"`
	Password string `json:"password,omitempty"`
}

func (s serviceStatus) print(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), s)
	}
	text := fmt.Sprintf("%s (%s): %s", s.Name, s.Manager, s.State)
	if !s.Since.IsZero() {
		text += " since " + s.Since.Local().Format(time.DateTime)
	}
	rows := [][2]string{{"Command", s.Command}, {"URL", s.URL}, {"Log", s.LogFile}, {"Entry", s.File}, {"Note", s.Note}}
	if s.Problem != nil {
		rows = append(rows, [2]string{"Problem", s.Problem.Message + " " + s.Problem.Hint})
	}
	if s.Password != "" {
		rows = append(rows, [2]string{"Account", s.Account + ", whose password is shown only this once"}, [2]string{"Password", s.Password})
	} else if s.Account != "" {
		rows = append(rows, [2]string{"Account", s.Account + ". " + passwordAdvice(cmd, s.Account)})
	}
	for _, row := range rows {
		if row[1] != "" {
			text += "\n" + row[0] + ": " + charset.Visible(row[1])
		}
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"gangway/internal/browser"
	"gangway/internal/browser/bridge"
	"gangway/internal/charset"
	"gangway/internal/config"
	"gangway/internal/daemon"
	"gangway/internal/fault"
	"gangway/internal/hostconfig"
)

// uninstall is both the command's progress and what --json prints.
type uninstall struct {
	Hosts []hostconfig.Change `json:"hosts"`
	// Service is the manager's file, and Extension the unpacked folder, where there is one.
	Service   string `json:"service,omitempty"`
	Extension string `json:"extension,omitempty"`
	Applied   bool   `json:"applied"`
	// State is nil if there is none.
	State *ownState `json:"state,omitempty"`
	// Stays is what is for the owner to remove.
	Stays    []string       `json:"stays"`
	Problems []*fault.Error `json:"problems,omitempty"`

	flags *shared
	asked consent
	purge bool
	// settings is nil if the configuration cannot be read, which holds up neither hosts nor service.
	settings *config.Settings
	service  *daemon.Service
}

func uninstallCommand(flags *shared) *cobra.Command {
	u := &uninstall{flags: flags, Stays: []string{}}
	cmd := u.asked.declare(&cobra.Command{
		Use: "uninstall", Short: "Take Gangway out of hosts, and remove its service and browser extension", Args: cobra.NoArgs,
		Long: "Remove Gangway's entry from every host, its service, and the unpacked browser extension, once you agree.\n" +
			"The state directory goes only after a second question or with --purge, and never while it holds work.",
		Example: "  gangway uninstall\n  gangway uninstall --yes --purge",
		RunE:    u.run,
	})
	cmd.Flags().BoolVar(&u.purge, "purge", false, "also delete the state: history, undo backups, accounts, secrets and browser logins")
	return cmd
}

func (u *uninstall) run(cmd *cobra.Command, _ []string) error {
	out := cmd.OutOrStdout()
	if u.flags.json {
		out = io.Discard
	}
	if _, _, err := config.ServiceOf(u.flags.Env); err != nil {
		return err
	}
	plan, err := u.survey()
	if err != nil {
		return err
	}
	agreed := true
	if removals := u.removals(); len(removals) == 0 {
		fmt.Fprintln(out, "There is no host entry, service or browser extension to remove.")
	} else {
		showList(out, "To remove:", removals)
		if agreed = u.asked.given(cmd, u.flags.json); agreed {
			u.remove(cmd, out, plan)
		} else {
			fmt.Fprintln(out, notAgreed)
		}
	}
	if u.settings != nil {
		u.settleState(cmd, out, agreed)
	}
	u.listWhatStays()
	showList(out, "For you to remove, if you wish:", u.Stays)
	if u.flags.json {
		err = printJSON(cmd.OutOrStdout(), u)
	} else {
		for _, problem := range u.Problems {
			u.flags.report(cmd, problem)
		}
	}
	if err == nil && len(u.Problems) > 0 {
		return errReported
	}
	return err
}

// note keeps a failure for the end, so that one part does not hold up the others.
func (u *uninstall) note(err error) (ok bool) {
	if err != nil {
		u.Problems = append(u.Problems, fault.From(err))
	}
	return err == nil
}

func (u *uninstall) survey() (*hostconfig.Plan, error) {
	hosts, err := hostconfig.Hosts()
	if err != nil {
		return nil, err
	}
	plan := hostconfig.NewPlan(hosts, hostconfig.EntryName(u.flags.Env), nil)
	for _, c := range plan.Changes {
		if c.Error != nil {
			u.note(c.Error)
		}
	}
	plan.Changes = slices.DeleteFunc(plan.Changes, func(c hostconfig.Change) bool { return !c.Writes() })
	u.Hosts = plan.Changes
	if service, err := daemon.FindService(u.flags.Env); u.note(err) && service.Exists() {
		u.service, u.Service = service, service.File()
	}
	if settings, err := config.Load(u.flags.Flags); u.note(err) {
		u.settings = settings
		if b := bridge.In(settings.StateDir); b.Paired() || isThere(b.Folder()) {
			u.Extension = b.Folder()
		}
	}
	return plan, nil
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (u *uninstall) removals() (lines []string) {
	for _, c := range u.Hosts {
		lines = append(lines, fmt.Sprintf("%s: the entry %q in %s%s", c.Title, c.Name, c.File, when(len(c.UserKeys) > 0, fmt.Sprintf(", with your keys %v", c.UserKeys))))
	}
	if u.service != nil {
		lines = append(lines, "The service: "+u.Service)
	}
	if u.Extension != "" {
		lines = append(lines, "The browser extension and its pairing: "+u.Extension)
	}
	return lines
}

func (u *uninstall) remove(cmd *cobra.Command, out io.Writer, plan *hostconfig.Plan) {
	u.Applied = u.note(plan.Apply())
	for _, c := range plan.Changes {
		if c.Applied {
			fmt.Fprintf(out, "Changed %s. Restart %s to end its server.\n", charset.Visible(c.File), c.Title)
		}
	}
	if u.service != nil && u.did(u.service.Uninstall(cmd.Context())) {
		fmt.Fprintln(out, "Removed the service.")
	}
	if u.Extension != "" && u.did(bridge.In(u.settings.StateDir).Reset()) {
		fmt.Fprintln(out, "Unpaired the browser, and deleted the unpacked extension.")
	}
}

func (u *uninstall) did(err error) bool {
	ok := u.note(err)
	u.Applied = u.Applied && ok
	return ok
}

// settleState deletes the state after a yes to its own question, or --purge with --yes.
func (u *uninstall) settleState(cmd *cobra.Command, out io.Writer, agreed bool) {
	if u.State = examineState(cmd, u.settings); u.State == nil {
		return
	}
	fmt.Fprintf(out, "The state in %s holds history, undo backups, accounts and browser logins.\n", charset.Visible(u.State.Dir))
	showList(out, "It also holds these secret resources, of which there may be no other copy:", u.State.Resources)
	showList(out, "It cannot be deleted yet:", u.State.Busy)
	// What failed may still start a server.
	blocked := len(u.State.Busy) > 0 || len(u.Problems) > 0
	switch {
	case u.asked.dryRun, !agreed:
	case blocked && u.purge:
		u.note(fault.New(fault.Conflict, "state_in_use", "The state was not deleted.").WithHint("Deal with what is listed, and run the command again."))
	case blocked:
	case u.asked.yes && u.purge, !u.asked.yes && !u.flags.json && confirms(cmd, "Delete the state for good?") && u.stillIdle(cmd):
		if _, err := browser.New(u.settings.StateDir, u.settings.Browser).Stop(cmd.Context()); u.note(err) && u.note(u.State.delete()) {
			fmt.Fprintln(out, "Deleted the state.")
		}
	default:
		fmt.Fprintln(out, "It stays. gangway uninstall --yes --purge deletes it.")
	}
}

// stillIdle looks again, since a question may wait for hours.
func (u *uninstall) stillIdle(cmd *cobra.Command) bool {
	if u.State = cmp.Or(examineState(cmd, u.settings), u.State); len(u.State.Busy) > 0 {
		return u.note(fault.New(fault.Conflict, "state_in_use", "The state was not deleted. %s", u.State.Busy[0]).WithHint("Then run the command again."))
	}
	return true
}

func (u *uninstall) listWhatStays() {
	if u.State != nil {
		u.Stays = append(u.Stays, u.State.Foreign...)
	}
	if u.Extension != "" {
		u.Stays = append(u.Stays, "Gangway in the browser's list of extensions")
	}
	backups, envs := hostconfig.Leftovers()
	for _, backup := range backups {
		u.Stays = append(u.Stays, "A backup: "+backup)
	}
	envs = slices.Concat(envs, config.Environments())
	slices.Sort(envs)
	for _, env := range slices.Compact(envs) {
		if hostconfig.EntryName(env) != hostconfig.EntryName(u.flags.Env) {
			u.Stays = append(u.Stays, "Another environment: gangway uninstall"+when(env != "", " --env "+env))
		}
	}
	if u.settings != nil && u.settings.ConfigFound {
		u.Stays = append(u.Stays, "The configuration: "+u.settings.ConfigFile)
	}
	if binary, err := os.Executable(); err == nil {
		u.Stays = append(u.Stays, "The program: "+binary)
	}
}

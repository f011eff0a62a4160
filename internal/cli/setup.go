package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/hostconfig"
)

type setup struct {
	*shared
	apply, file        string
	yes, remove, print bool
}

func setupCommand(flags *shared) *cobra.Command {
	s := &setup{shared: flags}
	cmd := &cobra.Command{
		Use:   "setup [HOST...]",
		Short: "Register Gangway with AI hosts",
		Long: "Register Gangway with AI hosts: " + strings.Join(hostconfig.Names(), ", ") + ".\n" +
			"With none named, it finds the installed ones. It shows a diff and a plan id, and writes\n" +
			"nothing to a host until you agree. The entry carries the shared flags that you give.",
		Example: "  gangway setup\n  gangway setup claude-desktop --workspace ~/src/app --yes\n" +
			"  gangway setup codex --remove\n  gangway setup --print",
		ValidArgs: hostconfig.Names(),
		RunE:      s.run,
	}
	set := cmd.Flags()
	set.StringVar(&s.apply, "apply", "", "apply the plan `PLAN_ID`, unless a file has changed since")
	set.BoolVarP(&s.yes, "yes", "y", false, "plan and apply at once")
	set.BoolVar(&s.remove, "remove", false, "take Gangway's entry out")
	set.BoolVar(&s.print, "print", false, "print the entry, to add by hand")
	set.StringVar(&s.file, "file", "", "edit this `FILE` of the named host, such as a project's .mcp.json")
	for _, other := range []string{"apply", "yes", "remove", "file"} {
		cmd.MarkFlagsMutuallyExclusive("print", other)
	}
	return cmd
}

func (s *setup) run(cmd *cobra.Command, names []string) error {
	settings, err := config.Load(s.Flags)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("apply") {
		return s.applySaved(cmd, settings)
	}
	var launch *hostconfig.Launch
	if !s.remove {
		if launch, err = hostconfig.NewLaunch(s.Flags, settings); err != nil {
			return err
		}
		for _, warning := range launch.Warnings {
			fmt.Fprintf(cmd.ErrOrStderr(), "gangway: %s\n", warning)
		}
	}
	name := hostconfig.EntryName(s.Env)
	if s.print {
		return s.printSnippets(cmd.OutOrStdout(), names, name, launch)
	}
	hosts, err := s.chooseHosts(names)
	if err != nil {
		return err
	}
	plan := hostconfig.NewPlan(hosts, name, launch)
	// Of the hosts that were only found, one that is skipped does not hold up the rest.
	if skipped := slices.IndexFunc(plan.Changes, isSkipped); skipped >= 0 && len(names) > 0 {
		return plan.Changes[skipped].Error
	}
	return s.offer(cmd, plan, settings)
}

func isSkipped(c hostconfig.Change) bool { return c.Action == hostconfig.Skip }

func (s *setup) chooseHosts(names []string) ([]hostconfig.Host, error) {
	if s.file != "" && len(names) != 1 {
		return nil, fault.New(fault.InvalidRequest, "usage", "--file needs exactly one host, which gives the format.").
			WithHint("For example: gangway setup claude-code --file .mcp.json")
	}
	if len(names) == 0 {
		return hostconfig.Installed()
	}
	var hosts []hostconfig.Host
	for _, name := range names {
		host, err := hostconfig.Find(name)
		if err == nil {
			host.File, err = filepath.Abs(cmp.Or(s.file, host.File))
		}
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(hosts, func(h hostconfig.Host) bool { return h.Name == host.Name }) {
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}

func (s *setup) printSnippets(out io.Writer, hostNames []string, name string, launch *hostconfig.Launch) error {
	type snippet struct {
		Host string `json:"host,omitempty"`
		File string `json:"file,omitempty"`
		Text string `json:"snippet"`
	}
	hosts := []hostconfig.Host{hostconfig.Generic()}
	if len(hostNames) > 0 {
		var err error
		if hosts, err = s.chooseHosts(hostNames); err != nil {
			return err
		}
	}
	var snippets []snippet
	for _, host := range hosts {
		entry, err := launch.Entry(host, nil)
		if err != nil {
			return err
		}
		text, err := host.Snippet(name, entry)
		if err != nil {
			return err
		}
		snippets = append(snippets, snippet{host.Name, host.File, text})
	}
	if s.json {
		return printJSON(out, map[string][]snippet{"snippets": snippets})
	}
	for _, one := range snippets {
		if len(snippets) > 1 {
			fmt.Fprintf(out, "%s, in %s:\n", one.Host, one.File)
		}
		fmt.Fprint(out, one.Text)
	}
	return nil
}

// offer shows a plan, and applies it if the person agrees, or else keeps it for --apply.
func (s *setup) offer(cmd *cobra.Command, plan *hostconfig.Plan, settings *config.Settings) error {
	out := cmd.OutOrStdout()
	if !s.json {
		showPlan(out, plan)
	}
	switch {
	case plan.ID == "":
	case s.yes || !s.json && agrees(cmd):
		return s.finish(out, plan, plan.Apply())
	default:
		if err := plan.Save(settings.StateDir); err != nil {
			return err
		}
		if !s.json {
			fmt.Fprintf(out, "Nothing has been changed. To go ahead:\n  gangway setup --apply %s%s\n", plan.ID, s.stateFlag(settings))
		}
	}
	return s.finish(out, plan, nil)
}

// stateFlag leads --apply back to the plan, where flags have moved the state directory.
func (s *setup) stateFlag(settings *config.Settings) string {
	if s.StateDir == "" && s.Env == "" && s.Config == "" {
		return ""
	}
	dir := settings.StateDir
	if strings.ContainsAny(dir, " \t'\"$`&|;<>()*?[]{}#!") {
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	return " --state-dir " + dir
}

func (s *setup) applySaved(cmd *cobra.Command, settings *config.Settings) error {
	plan, err := hostconfig.LoadPlan(settings.StateDir, s.apply)
	if err != nil {
		return err
	}
	if err = plan.Apply(); err == nil && !s.json && !slices.ContainsFunc(plan.Changes, hostconfig.Change.Writes) {
		fmt.Fprintln(cmd.OutOrStdout(), "This plan is already applied.")
	}
	return s.finish(cmd.OutOrStdout(), plan, err)
}

func showPlan(out io.Writer, plan *hostconfig.Plan) {
	for _, c := range plan.Changes {
		switch {
		case isSkipped(c):
			fmt.Fprintf(out, "%s: skipped. %s\n  %s\n", c.Title, c.Error.Message, c.Error.Hint)
		case c.Writes():
			fmt.Fprintf(out, "%s: %s the entry %q\n%s", c.Title, c.Action, c.Name, c.Diff)
			if c.Action == hostconfig.Remove && len(c.UserKeys) > 0 {
				fmt.Fprintf(out, "Its other keys go too: %s\n", strings.Join(c.UserKeys, ", "))
			}
			fmt.Fprintln(out)
		case c.Entry == nil:
			fmt.Fprintf(out, "%s: not registered, so there is nothing to remove.\n", c.Title)
		default:
			fmt.Fprintf(out, "%s: already registered, as %s %s\n", c.Title, c.Entry.Command, strings.Join(c.Entry.Args, " "))
		}
	}
	if plan.ID != "" {
		fmt.Fprintf(out, "Plan id: %s\n", plan.ID)
	}
}

// finish says what was written, even if a later write failed.
func (s *setup) finish(out io.Writer, plan *hostconfig.Plan, failure error) error {
	applied := slices.DeleteFunc(slices.Clone(plan.Changes), func(c hostconfig.Change) bool { return !c.Applied })
	if s.json && failure == nil {
		failure = printJSON(out, struct {
			*hostconfig.Plan
			Applied bool `json:"applied"`
		}{plan, len(applied) > 0})
	} else if !s.json {
		for _, c := range applied {
			if c.Backup == "" {
				fmt.Fprintf(out, "Created %s\n", c.File)
			} else {
				fmt.Fprintf(out, "Changed %s (backup: %s)\n", c.File, filepath.Base(c.Backup))
			}
		}
		if len(applied) > 0 && failure == nil {
			fmt.Fprintln(out, "Restart the host to pick this up. gangway doctor checks the result.")
		}
	}
	if failure == nil && slices.ContainsFunc(plan.Changes, isSkipped) {
		return errReported
	}
	return failure
}

// agrees asks, if there is a person to ask.
func agrees(cmd *cobra.Command) bool { return confirms(cmd, "Apply it?") }

func confirms(cmd *cobra.Command, question string) bool {
	if !attended() {
		return false
	}
	fmt.Fprint(cmd.OutOrStdout(), question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-cmd.Context().Done():
		return false
	}
}

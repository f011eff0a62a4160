package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"gangway/extension"
	"gangway/internal/app"
	"gangway/internal/browser/bridge"
	"gangway/internal/charset"
	"gangway/internal/fault"
)

func browserCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "browser", Short: "Connect your everyday browser, through Gangway's extension"}
	cmd.AddCommand(flags.setUpExtension(), flags.pairExtension(), flags.checkExtension(), flags.resetExtension(), browserStopCommand(flags))
	return cmd
}

func (s *shared) withBridge(cmd *cobra.Command, run func(*app.App, bridge.Bridge) error) error {
	return s.withApp(cmd, func(a *app.App) error { return run(a, bridge.In(a.Settings.StateDir)) })
}

// tell prints a step for a person, or as a line of JSON.
func (s *shared) tell(cmd *cobra.Command, facts any, format string, args ...any) error {
	if s.json {
		return printJSON(cmd.OutOrStdout(), facts)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), charset.VisibleLines(fmt.Sprintf(format, args...)))
	return err
}

func (s *shared) setUpExtension() *cobra.Command {
	var dir string
	var noPair bool
	cmd := &cobra.Command{
		Use: "setup", Short: "Unpack the extension, and pair it unless a browser is paired", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.withBridge(cmd, func(a *app.App, b bridge.Bridge) (err error) {
				folder := b.Folder()
				if dir != "" {
					if folder, err = extensionFolder(dir); err != nil {
						return err
					}
				}
				if err := extension.Unpack(folder); err != nil {
					return fault.New(fault.ExecutionFailed, "unpack_failed", "The extension could not be written to %s.", folder).
						WithHint("Name a folder that you can write to with --dir.").WithCause(err)
				}
				err = s.tell(cmd, struct {
					Folder string `json:"folder"`
				}{folder}, "Open chrome://extensions (in Edge, edge://extensions), turn on Developer mode,\nchoose Load unpacked, and pick this folder:\n\n    %s\n", folder)
				switch {
				case err != nil || noPair:
					return err
				case !b.Paired():
					return s.pair(cmd, a, b)
				case !s.json:
					fmt.Fprintln(cmd.OutOrStdout(), "A browser is paired already. To pair another in its place, run `gangway browser pair`.")
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "unpack into this `DIR`, for a browser that cannot read the state directory")
	cmd.Flags().BoolVar(&noPair, "no-pair", false, "only unpack")
	return cmd
}

// extensionFolder refuses a folder where unpacking could replace someone else's files.
func extensionFolder(dir string) (string, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && extension.BuildIn(dir) == "" {
		return "", fault.New(fault.Conflict, "folder_not_empty", "%s holds other files.", dir).WithHint("Name a new or empty folder.")
	}
	return filepath.Abs(dir)
}

func (s *shared) pairExtension() *cobra.Command {
	return &cobra.Command{
		Use: "pair", Short: "Print a one-time code, and pair the browser that it is pasted into", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.withBridge(cmd, func(a *app.App, b bridge.Bridge) error { return s.pair(cmd, a, b) })
		},
	}
}

func (s *shared) pair(cmd *cobra.Command, a *app.App, b bridge.Bridge) error {
	peer, err := b.Pair(cmd.Context(), func(code string) error {
		return s.tell(cmd, struct {
			Code string `json:"code"`
		}{code}, "Click Gangway in the browser's extensions menu, and paste this code within %.0f minutes:\n\n    %s\n", bridge.CodeLife.Minutes(), code)
	})
	if err != nil {
		return err
	}
	return s.tell(cmd, struct {
		Paired string `json:"paired"`
	}{peer.Browser}, "Paired with %s.%s", peer.Browser, unusedExtension(a))
}

func unusedExtension(a *app.App) string {
	if a.Settings.Browser.Extension {
		return ""
	}
	return "\nFor the browser tools to use it, set `extension = true` under [browser] in the configuration."
}

func (s *shared) checkExtension() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Exit 1 unless the paired extension answers and is not stopped", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.withBridge(cmd, func(a *app.App, b bridge.Bridge) error {
				status := b.Check(cmd.Context())
				text := map[bridge.State]string{
					bridge.InControl:   "Gangway is in control of " + status.Browser + ".",
					bridge.Ready:       status.Browser + " is paired and ready." + unusedExtension(a),
					bridge.Stopped:     "Gangway is stopped in " + status.Browser + ". Resume it with its button there.",
					bridge.Unreachable: status.Problem + " Open it with the extension on, or run `gangway browser pair`.",
					bridge.Unpaired:    status.Problem + " Run `gangway browser setup`.",
				}[status.State]
				if status.Outdated {
					text += "\nThe extension is from another release. Run `gangway browser setup` again, with the same --dir."
				}
				if status.Folder != "" {
					text += "\nThe extension is in " + status.Folder
				}
				if err := s.tell(cmd, status, "%s", text); err != nil || status.State == bridge.InControl || status.State == bridge.Ready {
					return err
				}
				return errReported
			})
		},
	}
}

func (s *shared) resetExtension() *cobra.Command {
	return &cobra.Command{
		Use: "reset", Short: "Unpair the browser at once, and delete the unpacked extension", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.withBridge(cmd, func(_ *app.App, b bridge.Bridge) error {
				if err := b.Reset(); err != nil {
					return err
				}
				return s.tell(cmd, bridge.Status{State: bridge.Unpaired}, "No browser is paired now. Remove Gangway from the browser's extensions too.")
			})
		},
	}
}

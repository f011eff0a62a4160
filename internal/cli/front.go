package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/dashboard"
	"gangway/internal/identity"
	"gangway/internal/mcpserver"
	"gangway/internal/remote/oauth"
	"gangway/internal/remote/web"
)

// frontFlags are those that serve and gateway share.
type frontFlags struct{ given config.Serve }

func addFrontFlags(cmd *cobra.Command) *frontFlags {
	f, set := &frontFlags{}, cmd.Flags()
	set.StringVar(&f.given.Listen, "listen", "", "the `HOST:PORT` to listen on; port 0 takes a free one (default 127.0.0.1:8090)")
	set.StringVar(&f.given.PublicURL, "public-url", "", "the `URL` at which clients reach this server, such as a tunnel's")
	set.StringSliceVar(&f.given.Hosts, "allow-host", nil, "another `NAME` that a proxy may send as Host; repeatable")
	set.StringSliceVar(&f.given.Origins, "allow-origin", nil, "another `ORIGIN` whose pages may call; repeatable")
	set.StringVar(&f.given.TLSCert, "tls-cert", "", "the certificate chain, a PEM `FILE` that is read again when renewed")
	set.StringVar(&f.given.TLSKey, "tls-key", "", "the certificate's key, a PEM `FILE`")
	set.BoolVar(&f.given.ACME, "acme", false, "get a certificate from Let's Encrypt, and accept its terms")
	return f
}

// over puts the flags before the configuration.
func (f *frontFlags) over(s config.Serve) (config.Serve, error) {
	given := f.given
	for _, origin := range given.Origins {
		if _, err := config.Origin(origin); err != nil {
			return s, fmt.Errorf("--allow-origin: %w", err)
		}
	}
	for _, host := range given.Hosts {
		if err := config.CheckHost(host); err != nil {
			return s, fmt.Errorf("--allow-host: %w", err)
		}
	}
	s.Listen, s.PublicURL = cmp.Or(given.Listen, s.Listen), cmp.Or(given.PublicURL, s.PublicURL)
	s.Hosts, s.Origins = slices.Concat(s.Hosts, given.Hosts), slices.Concat(s.Origins, given.Origins)
	if given.ACME || given.TLSCert != "" || given.TLSKey != "" {
		s.ACME, s.TLSCert, s.TLSKey = given.ACME, given.TLSCert, given.TLSKey
	}
	return s, nil
}

// serve runs the front until the command's context ends. It fills in options, but for Routes and Healthy.
func (f *frontFlags) serve(cmd *cobra.Command, a *app.App, accounts *identity.Directory, backend mcpserver.Backend, options web.Options) error {
	settings, err := f.over(a.Settings.Serve)
	if err != nil {
		return err
	}
	settings.Listen = a.Server.Address(settings.Listen)
	front, err := web.Listen(settings, a.Settings.StateDir, a.Log)
	if err != nil {
		return err
	}
	defer front.Close()
	// Only now, as a start that fails must not use up the one showing of the password.
	owner, password, err := accounts.FirstOwner(cmd.Context())
	if err != nil {
		return err
	}
	defer front.Announce(a.Settings.StateDir)()
	started := startNotice{URL: front.PublicURL + web.MCPPath, Listen: front.Address(), Dashboard: front.PublicURL + web.PagesPath}
	if password != "" {
		started.Account = identity.NameOf(owner.ID)
		if !isKept(cmd.OutOrStdout()) {
			started.Password = password
		}
	}
	if err := started.print(cmd); err != nil {
		return err
	}
	a.Server.Ready(started.URL, started.Listen)
	options.Directory, options.OAuth = accounts, a.Settings.OAuth
	options.MCP = mcpserver.Options{
		Backend: backend, Version: app.Version(), CurrentOnly: a.Settings.Protocol == config.ProtocolCurrent, Log: a.Log,
	}
	pages := dashboard.New(dashboardOptions(cmd, a, accounts))
	defer pages.Close()
	options.Pages = func(auth *oauth.Server) http.Handler { return pages.ForOwners(auth, front.PublicURL) }
	return front.Serve(cmd.Context(), options)
}

// isKept reports whether output goes to a file or to systemd's journal.
func isKept(out io.Writer) bool {
	file, isFile := out.(*os.File)
	if !isFile {
		return true
	}
	info, err := file.Stat()
	// A desktop's terminals inherit JOURNAL_STREAM too.
	return err != nil || info.Mode().IsRegular() || info.Mode()&os.ModeSocket != 0 && os.Getenv("JOURNAL_STREAM") != ""
}

// passwordAdvice names what chose the accounts. Without that, the command would sign out the owner of another server.
func passwordAdvice(cmd *cobra.Command, account string) string {
	advice := "This output is logged, so get its password with: gangway account rotate-password " + account
	if env, _ := cmd.Flags().GetString("env"); env != "" {
		advice += " --env " + env
	}
	// Their values may need quotes, or hold a password.
	same := slices.DeleteFunc([]string{"config", "state-dir", "nats"}, func(name string) bool { return !cmd.Flags().Changed(name) })
	if len(same) > 0 {
		advice += ", and the same --" + strings.Join(same, " and --")
	}
	return advice
}

type startNotice struct {
	URL       string `json:"url"`
	Listen    string `json:"listen"`
	Dashboard string `json:"dashboard"`
	// Account is set when the first owner was made.
	Account  string `json:"account,omitempty"`
	Password string `json:"password,omitempty"`
}

func (n startNotice) print(cmd *cobra.Command) error {
	out := cmd.OutOrStdout()
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return printJSON(out, n)
	}
	text := ""
	if n.Password != "" {
		text = fmt.Sprintf("Created the account %s. Its password is shown only this once.\nPassword: %s\n", n.Account, n.Password)
	} else if n.Account != "" {
		text = fmt.Sprintf("Created the account %s. %s\n", n.Account, passwordAdvice(cmd, n.Account))
	}
	_, err := fmt.Fprintf(out, "%sListening on %s\nDashboard: %s\nConnector URL: %s\n", text, n.Listen, n.Dashboard, n.URL)
	return err
}

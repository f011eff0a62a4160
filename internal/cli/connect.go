package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/remote/gateway"
	"gangway/internal/remote/link"
)

const maxTokenFileBytes = 4 << 10

func connectCommand(flags *shared) *cobra.Command {
	var tokenFile, caFile string
	var allowHTTP bool
	cmd := &cobra.Command{
		Use:   "connect URL [URL...]",
		Short: "Offer this machine to a gateway, over a link that dials out",
		Long: "Offer this machine to a gateway. The first run spends a join token from `gangway machine add`;\n" +
			"later ones may repeat it or leave it out. Further URLs are other gateways of the same cluster.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, urls []string) error {
			client, err := newLinkClient(urls, tokenFile, caFile, allowHTTP)
			if err != nil {
				return err
			}
			return flags.withWorkspace(cmd, func(a *app.App) error {
				// Standard input was used up before a restart.
				if !a.Server.Restarted() {
					if client.JoinToken, err = joinToken(a, tokenFile, cmd.InOrStdin()); err != nil {
						return err
					}
				}
				return connect(cmd.Context(), a, client)
			})
		},
	}
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "the `FILE` that holds the join token, or - for stdin")
	cmd.Flags().StringVar(&caFile, "ca-file", "", "also trust the certificate authorities in this PEM `FILE`")
	cmd.Flags().BoolVar(&allowHTTP, "allow-http", false, "dial beyond loopback without TLS, on a network that is encrypted already")
	return flags.unattended(cmd, func(a *app.App, urls []string, _ string) error {
		_, err := newLinkClient(urls, tokenFile, caFile, allowHTTP)
		if err != nil || link.Enrolled(a.Settings.StateDir) {
			return err
		}
		if tokenFile == "" {
			return link.NotEnrolled()
		}
		_, err = joinToken(a, tokenFile, cmd.InOrStdin())
		return err
	})
}

func newLinkClient(urls []string, tokenFile, caFile string, allowHTTP bool) (client *link.Client, err error) {
	if slices.ContainsFunc(append(urls, tokenFile), func(text string) bool { return strings.HasPrefix(text, gateway.JoinPrefix) }) {
		return nil, fault.New(fault.InvalidRequest, "token_in_arguments", "A join token is not taken from the command line, which other users can read.").
			WithHint("Save it in a file and pass --token-file FILE, or pipe it to --token-file -.")
	}
	client = &link.Client{}
	for _, text := range urls {
		address, err := link.ParseGateway(text, allowHTTP)
		if err != nil {
			return nil, err
		}
		client.Gateways = append(client.Gateways, address)
	}
	client.Roots, err = readAuthorities(caFile)
	return client, err
}

func joinToken(a *app.App, path string, in io.Reader) (string, error) {
	token, err := readJoinToken(path, in)
	if errors.Is(err, fs.ErrNotExist) && link.Enrolled(a.Settings.StateDir) {
		// A spent token may be thrown away, but the name of a new one may be mistyped.
		a.Log.Info("there is no such token file, so the earlier enrolment stays", "file", path)
		return "", nil
	}
	return token, err
}

func connect(ctx context.Context, a *app.App, client *link.Client) error {
	client.Machine = link.Machine{Backend: mcpserver.Local(a.Dispatcher), Version: app.Version(), Profile: a.Settings.Profile}
	client.StateDir, client.Log, client.Revoke = a.Settings.StateDir, a.Log, a.Revoke
	client.Linked = func(address string) { a.Server.Ready(address, "") }
	a.Jobs.KeepSpare()
	return client.Run(ctx)
}

func readJoinToken(path string, in io.Reader) (string, error) {
	if path == "" {
		return "", nil
	}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", fault.FromOS(err, path).WithHint("Save the output of `gangway machine add NAME` there.")
		}
		defer file.Close()
		in = file
	}
	content, err := io.ReadAll(io.LimitReader(in, maxTokenFileBytes))
	if err != nil {
		return "", fault.FromOS(err, path).WithHint("Give --token-file a file.")
	}
	text, err := charset.Of(content).Decode(content)
	token := strings.TrimSpace(text)
	if err != nil || token == "" || len(content) == maxTokenFileBytes || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fault.New(fault.InvalidRequest, "token_file", "%q does not hold a join token alone.", path).
			WithHint("Save there what `gangway machine add NAME` prints on stdout, and nothing else.")
	}
	return token, nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.FromOS(err, path).WithHint("Give --ca-file a PEM file.")
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if text, err := charset.Of(content).Decode(content); err != nil || !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fault.New(fault.InvalidRequest, "ca_file", "%q holds no certificate.", path).WithHint("Give --ca-file a PEM file.")
	}
	return roots, nil
}

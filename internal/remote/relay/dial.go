package relay

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"gangway/internal/fault"
)

// Dial joins an external cluster through one or more URLs, separated by
// commas. Credentials come from the URL, or from the variables that NATS's own
// tools read. Once connected, it reconnects for as long as it takes.
func Dial(ctx context.Context, urls string, log *slog.Logger) (*Bus, error) {
	hosts, err := hostsOf(urls)
	if err != nil {
		return nil, err
	}
	credentials, err := credentialOptions()
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "nats_credentials", "Cannot use the NATS credentials: %v.", err).
			WithHint("Check the file that NATS_NKEY names.")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := nats.Connect(urls, append(connectionOptions(log), credentials...)...)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, fault.New(fault.AuthenticationFailed, "nats_refused", "NATS at %s refused the credentials.", hosts).
			WithHint("Set NATS_USER and NATS_PASSWORD, NATS_TOKEN, NATS_CREDS or NATS_NKEY.")
	case err != nil:
		return nil, fault.New(fault.Unavailable, "nats_unreachable", "Cannot connect to NATS at %s: %v.", hosts, err).
			WithHint("Check that it runs. For TLS, see NATS_CA, NATS_CERT and NATS_KEY in docs/cluster.md.")
	}
	return newBus(conn, log)
}

// hostsOf checks the URLs, and returns what of them may be shown. The
// client's own complaint about one would quote its password.
func hostsOf(urls string) (string, error) {
	var hosts []string
	for one := range strings.SplitSeq(urls, ",") {
		if one = strings.TrimSpace(one); !strings.Contains(one, "://") {
			one = "nats://" + one
		}
		parsed, err := url.Parse(one)
		if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme) ||
			strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
			return "", fault.New(fault.InvalidRequest, "nats_url", "Address %d of --nats is not a NATS URL.", len(hosts)+1).
				WithHint("Write nats://HOST:PORT or tls://HOST:PORT, with commas between. Put a password in NATS_PASSWORD, or percent-encode it.")
		}
		hosts = append(hosts, parsed.Host)
	}
	return strings.Join(hosts, ", "), nil
}

// Credentials are the entries of this process's environment that [Dial] reads.
func Credentials() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"NATS_USER", "NATS_PASSWORD", "NATS_TOKEN", "NATS_CREDS", "NATS_CA", "NATS_CERT", "NATS_KEY", "NATS_NKEY"}, name)
	})
}

func credentialOptions() (options []nats.Option, err error) {
	if user := os.Getenv("NATS_USER"); user != "" {
		options = append(options, nats.UserInfo(user, os.Getenv("NATS_PASSWORD")))
	}
	if token := os.Getenv("NATS_TOKEN"); token != "" {
		options = append(options, nats.Token(token))
	}
	if file := os.Getenv("NATS_CREDS"); file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	if file := os.Getenv("NATS_CA"); file != "" {
		options = append(options, nats.RootCAs(file))
	}
	if file := os.Getenv("NATS_CERT"); file != "" {
		options = append(options, nats.ClientCert(file, os.Getenv("NATS_KEY")))
	}
	if file := os.Getenv("NATS_NKEY"); file != "" {
		option, err := nats.NkeyOptionFromSeed(file)
		if err != nil {
			return nil, err
		}
		options = append(options, option)
	}
	return options, nil
}

func connectionOptions(log *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name("gangway"),
		// A buffer would send a call later that has been reported as not sent.
		nats.ReconnectBufSize(-1),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond),
		// A server that has gone silent is left within three seconds.
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(2),
		nats.FlusherTimeout(3 * time.Second),
		nats.ReconnectOnFlusherError(),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost the NATS server", "error", err) }),
		nats.ReconnectHandler(func(conn *nats.Conn) { log.Info("reconnected to NATS", "server", conn.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", "error", err) }),
	}
}

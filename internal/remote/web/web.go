// Package web is the front that serve and gateway share: the listener, TLS,
// the checks of Host and Origin, and OAuth before /mcp and /sse.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/oauth"
)

const (
	// MCPPath follows the public URL in the address that a connector is given.
	MCPPath = "/mcp"
	ssePath = "/sse"
	// PagesPath is where the dashboard is.
	PagesPath = "/dashboard/"

	idleConnection = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// flushGrace is how long replies get to leave once every call has ended.
	flushGrace = 2 * time.Second
)

// Front is a bound port that does not answer yet.
type Front struct {
	// PublicURL is an origin, and the one source of every address that is given out.
	PublicURL string
	settings  config.Serve
	listener  net.Listener
	tls       *tls.Config
	log       *slog.Logger
}

// Listen checks the settings and binds the port.
func Listen(settings config.Serve, stateDir string, log *slog.Logger) (f *Front, err error) {
	f = &Front{settings: settings, log: log}
	if settings.PublicURL != "" {
		if f.PublicURL, err = config.PublicOrigin(settings.PublicURL); err != nil {
			return nil, badSetting("--public-url: %v.", err).WithHint("Give the address at which clients reach this server.")
		}
	}
	if f.tls, err = f.tlsConfig(stateDir); err != nil {
		return nil, err
	}
	address, err := net.ResolveTCPAddr("tcp", settings.Listen)
	if err != nil {
		return nil, badSetting("%q is not an address to listen on.", settings.Listen).WithHint("Give --listen a host and port, such as 127.0.0.1:8090.")
	}
	if f.PublicURL == "" && !address.IP.IsLoopback() {
		return nil, badSetting("Listening beyond loopback needs the public address.").
			WithHint("Add --public-url https://HOST, with --acme, --tls-cert or a proxy that does TLS.")
	}
	if f.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, fault.New(fault.Unavailable, "listen", "Gangway cannot listen on %s.", settings.Listen).
			WithHint("%s", listenAdvice(err)).WithCause(err)
	}
	if f.PublicURL == "" {
		scheme := "http://"
		if f.tls != nil {
			scheme = "https://"
		}
		f.PublicURL, err = config.Origin(scheme + f.Address())
	}
	return f, err
}

func listenAdvice(err error) string {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "This user may not use that port. Choose one above 1023 with --listen, or on Linux grant CAP_NET_BIND_SERVICE."
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return "This machine does not have that address. Give --listen one that it has, or only :PORT."
	}
	return "Stop what uses that port, or choose another with --listen."
}

func badSetting(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidRequest, "invalid_config", format, args...)
}

// Address is the host and port that were bound.
func (f *Front) Address() string { return f.listener.Addr().String() }

// Close frees the port.
func (f *Front) Close() { _ = f.listener.Close() } // Serve may have closed it.

// Options are what a Front serves.
type Options struct {
	MCP       mcpserver.Options
	Directory *identity.Directory
	OAuth     config.OAuth
	// Routes, if set, adds handlers that authenticate for themselves.
	Routes func(*http.ServeMux)
	// Pages, if set, returns the handler of the dashboard, which signs people in through auth.
	Pages func(auth *oauth.Server) http.Handler
	// Healthy, if set, decides what a load balancer is told. Anybody can have it called.
	Healthy func() bool
}

// Serve answers until ctx ends, and then lets the calls under way finish.
func (f *Front) Serve(ctx context.Context, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	transports := mcpserver.NewHTTP(ctx, options.MCP, mcpserver.SessionLimits{
		PerAccount: f.settings.MaxSessions, Idle: time.Duration(f.settings.SessionIdleSeconds) * time.Second,
	})
	auth := oauth.New(oauth.Options{Directory: options.Directory, PublicURL: f.PublicURL, Settings: options.OAuth, Log: f.log})
	authenticated := func(serve func(http.ResponseWriter, *http.Request, policy.Caller)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			caller, err := auth.Authenticate(r)
			if err != nil {
				auth.Challenge(w, r, err)
				return
			}
			serve(pacedWriter{w, 3 * f.patience()}, r, caller)
		}
	}
	mux := http.NewServeMux()
	auth.Routes(mux)
	mux.Handle(MCPPath, authenticated(transports.ServeStreamable))
	mux.Handle(MCPPath+"/{$}", authenticated(transports.ServeStreamable))
	mux.Handle(ssePath, authenticated(transports.ServeSSE))
	if options.Routes != nil {
		options.Routes(mux)
	}
	if options.Pages != nil {
		f.mountPages(mux, options.Pages(auth))
	}
	return f.answer(ctx, stop, answeringProbes(options.Healthy, f.guarding(mux)), transports.Close)
}

// ServePages is Serve for the dashboard alone.
func (f *Front) ServePages(ctx context.Context, pages http.Handler) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mux := http.NewServeMux()
	f.mountPages(mux, pages)
	return f.answer(ctx, stop, f.guarding(mux), func() {})
}

func (f *Front) mountPages(mux *http.ServeMux, pages http.Handler) {
	mux.HandleFunc(PagesPath, func(w http.ResponseWriter, r *http.Request) { pages.ServeHTTP(pacedWriter{w, 3 * f.patience()}, r) })
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, (&url.URL{Path: PagesPath, RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
	})
}

func (f *Front) patience() time.Duration {
	return time.Duration(f.settings.SlowClientSeconds) * time.Second
}

// answer serves until ctx ends. stop ends ctx, and endCalls returns once no call is under way.
func (f *Front) answer(ctx context.Context, stop func(), handler http.Handler, endCalls func()) error {
	server := &http.Server{
		Handler: pacingBodies(f.patience(), handler), TLSConfig: f.tls,
		ReadHeaderTimeout: f.patience(), IdleTimeout: idleConnection, MaxHeaderBytes: maxHeaderBytes,
		// Anybody can cause these, with a failed handshake.
		ErrorLog: slog.NewLogLogger(f.log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() {
		defer stop()
		if f.tls != nil {
			failed <- server.ServeTLS(f.listener, "", "")
		} else {
			failed <- server.Serve(f.listener)
		}
	}()
	<-ctx.Done()
	var err error
	select {
	case err = <-failed:
	default:
	}
	flushing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	callsEnded := make(chan struct{})
	go func() {
		endCalls()
		close(callsEnded)
		time.AfterFunc(flushGrace, giveUp)
	}()
	if server.Shutdown(flushing) != nil {
		_ = server.Close() // Only clients that do not read are left.
	}
	<-callsEnded
	return err
}

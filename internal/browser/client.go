package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"time"

	"gangway/internal/clock"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// errNoSupervisor says that none runs, and that nothing was sent.
var errNoSupervisor = errors.New("no supervisor is running")

// Client calls the supervisor. It holds no connection, so it outlives any one supervisor.
type Client struct {
	stateDir string
	dir      Dir
	settings config.Browser
}

// New does no work.
func New(stateDir string, settings config.Browser) *Client {
	return &Client{stateDir: stateDir, dir: DirOf(stateDir), settings: settings}
}

// WithProfile is a client of another managed profile. An empty name changes nothing.
func (c *Client) WithProfile(name string) (*Client, error) {
	if name == "" {
		return c, nil
	}
	if way := c.Choice().Way(); way != Managed {
		return nil, fault.New(fault.InvalidRequest, "profile_not_managed", "Only a managed browser has profiles, and this one is reached through the %s.", way).
			WithHint("Leave profile out.")
	}
	if err := config.CheckBrowserProfile(name); err != nil {
		return nil, fault.New(fault.InvalidRequest, "invalid_profile", "%v.", err).WithHint("browser_status lists the profiles.")
	}
	other := *c
	other.settings.Profile = name
	return &other, nil
}

// Choice is the browser that the client means.
func (c *Client) Choice() Choice { return Choice{Browser: c.settings, Env: desktopEnv()} }

// desktopEnv is what a browser needs to show a window and reach the web.
func desktopEnv() []string {
	env := proc.CleanEnv("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS",
		"XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "XDG_CURRENT_DESKTOP", "XDG_DATA_DIRS", "XDG_DATA_HOME", "XDG_CACHE_HOME",
		"GTK_IM_MODULE", "XMODIFIERS", "FONTCONFIG_FILE", "FONTCONFIG_PATH",
		"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
	// Hosts often pass no locale, and without one the browser cannot open or name a file with an accent.
	if os.Getenv("LANG") == "" {
		env = append(env, "LANG=C.UTF-8")
	}
	return env
}

// Stop closes every managed browser, lets go of the others, and returns when the supervisor has gone.
func (c *Client) Stop(ctx context.Context) (wasRunning bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, CallLimit)
	defer cancel()
	lifeline, _ := os.Stat(c.dir.Lifeline())
	for asked := false; c.running(); {
		if now, _ := os.Stat(c.dir.Lifeline()); wasRunning && !os.SameFile(lifeline, now) {
			break // Another call has started the next one.
		}
		if !asked {
			err := c.exchange(ctx, Request{Op: string(Stop)}, nil)
			if asked = err == nil; !asked && !errors.Is(err, errNoSupervisor) {
				return true, err
			}
		}
		wasRunning = true
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return true, unresponsive(err)
		}
	}
	return wasRunning, nil
}

func (c *Client) call(ctx context.Context, op, tab string, in, out any) error {
	input, err := json.Marshal(in)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, CallLimit+2*time.Second)
	defer cancel()
	request := Request{Op: op, Choice: c.Choice(), Tab: tab, Input: input}
	for {
		if err := c.exchange(ctx, request, out); !errors.Is(err, errNoSupervisor) {
			return err
		}
		if err := c.start(ctx); err != nil {
			return err
		}
	}
}

func (c *Client) exchange(ctx context.Context, request Request, out any) error {
	conn, err := proc.Dial(c.dir.Socket())
	if err != nil {
		return errNoSupervisor
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	replies := json.NewDecoder(conn)
	var greeting Greeting
	if err := replies.Decode(&greeting); err != nil {
		return cmp.Or(unresponsive(ctx.Err()), errNoSupervisor)
	}
	if greeting.Version != Version && request.Op != string(Stop) {
		return Outdated()
	}
	token, err := os.ReadFile(c.dir.Token())
	if err != nil {
		return fault.FromOS(err, "the browser supervisor's token")
	}
	request.Token = string(token)
	response := Response{Output: out}
	if err := send(conn, request, replies, &response); err != nil {
		return cmp.Or[error](unresponsive(ctx.Err()), fault.New(fault.Unavailable, "supervisor_lost", "The browser's supervisor ended during the call.").
			WithHint("List the tabs, which starts another, and see what happened before repeating anything.").AfterSideEffects().WithCause(err))
	}
	switch {
	case response.Error == nil:
		return nil
	case response.Cause != "":
		return response.Error.WithCause(errors.New(response.Cause))
	}
	return response.Error
}

func send(conn net.Conn, request Request, replies *json.Decoder, response *Response) error {
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return err
	}
	return replies.Decode(response)
}

// unresponsive explains the end of a context, if it has ended.
func unresponsive(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.New(fault.Timeout, "supervisor_unresponsive", "The browser's supervisor did not answer.").
		WithHint("Read the tab to see what happened. If this goes on, ask the owner to run `gangway browser stop`.").AfterSideEffects()
}

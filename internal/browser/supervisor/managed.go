package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"

	"gangway/internal/browser"
	"gangway/internal/browser/devtools"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/proc"
)

// predecessorPatience is how long a browser whose supervisor died may take to save the profile.
const predecessorPatience = 10 * time.Second

// firstPreferences keep session cookies when the last tab closes. They turn off the password manager,
// which would store what a secret resource filled in, and whose warnings cover the page unseen by any tool.
const firstPreferences = `{"session":{"restore_on_startup":1},"credentials_enable_service":false,"profile":{"password_manager_leak_detection":false}}`

// managed is a browser that the supervisor starts, on a profile in the state directory.
type managed struct{ dir browser.Dir }

func (m managed) Connect(ctx context.Context, choice browser.Choice) (*Link, error) {
	program, err := choice.Program()
	if err != nil {
		return nil, err
	}
	if err := config.CheckBrowserProfile(choice.Profile); err != nil {
		return nil, err
	}
	profile := filepath.Join(m.dir.Profiles(), choice.Profile)
	log, err := prepareProfile(ctx, profile)
	if err != nil {
		return nil, fault.FromOS(err, "the browser's profile")
	}
	defer log.Close()
	process, err := devtools.Launch(proc.Command{Path: program, Args: launchFlags(choice, profile), Dir: profile, Env: choice.Env, Stderr: log})
	if err != nil {
		return nil, notLaunched("", err)
	}
	if err := process.Browser().Call(ctx, cdpbrowser.CommandGetVersion, nil, nil); err != nil {
		if process.Kill(); errors.Is(err, context.Canceled) {
			return nil, err
		}
		said, _ := os.ReadFile(log.Name())
		return nil, notLaunched(string(said[max(0, len(said)-4000):]), err)
	}
	return &Link{Conn: process.Conn, Process: process}, nil
}

// TryManaged starts and closes a managed browser whose profile is in dir, and returns its version.
func TryManaged(ctx context.Context, dir browser.Dir, choice browser.Choice) (string, error) {
	link, err := managed{dir}.Connect(ctx, choice)
	if err != nil {
		return "", err
	}
	defer link.release()
	version, err := cdp.Call(ctx, link.Browser(), cdpbrowser.GetVersion, cdp.Empty{})
	return version.Product, err
}

// prepareProfile returns the file for the browser's standard error, which is also its lifeline.
func prepareProfile(ctx context.Context, profile string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Join(profile, "Default"), 0o700); err != nil {
		return nil, err
	}
	if err := atomicfile.WriteNew(filepath.Join(profile, "Default", "Preferences"), []byte(firstPreferences), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	log := filepath.Join(profile, "gangway.log")
	// Not for ever: a program that the browser opened may hold the file too.
	for start := time.Now(); time.Since(start) < predecessorPatience && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if held, _ := proc.LifelineHeld(log); !held {
			break
		}
	}
	if err := os.Remove(log); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// Restoring the last session is what keeps its cookies. Its tabs must not load again unasked.
	for _, tabs := range []string{"Sessions", "Sessions_Encrypted"} {
		if err := atomicfile.RemovePath(filepath.Join(profile, "Default", tabs)); err != nil {
			return nil, err
		}
	}
	return proc.NewLifeline(log)
}

func launchFlags(choice browser.Choice, profile string) []string {
	flags := []string{
		"--user-data-dir=" + profile, "--no-startup-window", "--restore-last-session", "--hide-crash-restore-bubble",
		"--no-first-run", "--no-default-browser-check", "--disable-search-engine-choice-screen",
		"--disable-background-networking", "--disable-sync", "--window-size=1280,900",
		// A tab that is driven from behind another must keep working.
		"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
		// These load pages of the browser's own into every window, which slows the first tab.
		"--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI",
		// With a keyring, logins would be lost whenever a host starts Gangway without the session bus.
		"--password-store=basic",
	}
	if choice.IsHeadless() {
		flags = append(flags, "--headless", "--mute-audio")
	} else if runtime.GOOS == "linux" {
		flags = append(flags, "--ozone-platform-hint=auto")
	}
	// Chromium refuses to run its sandbox as root.
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	return append(flags, choice.Args...)
}

// notLaunched names the cause if the browser's last words show it.
func notLaunched(said string, cause error) error {
	problem, hint := "The browser did not start.", "Ask the owner to run `gangway doctor`, which shows what it said."
	switch {
	case strings.Contains(said, "Missing X server"), strings.Contains(said, "platform failed to initialize"):
		problem, hint = "The browser cannot open the display.", "Ask the owner to set headless = true under [browser], or to correct DISPLAY."
	case strings.Contains(said, "No usable sandbox"):
		problem, hint = "The browser cannot set up its sandbox here.", "Ask the owner to install the system's chromium-sandbox package, or to allow user namespaces."
	case strings.Contains(said, "ProcessSingleton"), strings.Contains(said, "profile appears to be in use"):
		problem, hint = "Another browser is using this profile.", "Ask the owner to close it, or name another profile."
	}
	return fault.New(fault.Unavailable, "browser_not_started", "%s", problem).WithHint("%s", hint).WithRetry(false).
		WithCause(fmt.Errorf("%w; it said %q", cause, said))
}

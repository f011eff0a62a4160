package desk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

const permissionHint = "Ask the user to allow the application that starts Gangway (the terminal or the host, or for a service gangway itself) " +
	"in System Settings > Privacy & Security > %s, and then to restart it."

// mac is the desktop of this process's login session.
type mac struct {
	*frameworks
	// held is the button that Button has left down, which makes a move a drag.
	held Button
}

// Open connects to the user's desktop. The context bounds only the connecting.
func Open(ctx context.Context) (Desktop, error) {
	loaded, err := loadFrameworks()
	if err != nil {
		return nil, Unavailable("no_desktop", "This macOS lacks a function that the desktop tools need.", "Use the browser tools.").WithCause(err)
	}
	m := &mac{frameworks: loaded}
	err = m.do(ctx, func(p *pool) error {
		if p.own(p.copySession()) == 0 {
			return Unavailable("no_desktop", "Gangway runs outside a graphical session, as it does under SSH.",
				"Start it in the signed-in user's session, as gangway service install does.")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (*mac) Close() error { return nil }

// needUnlocked keeps input from going to the login window.
func (p *pool) needUnlocked() error {
	if session := p.own(p.copySession()); session == 0 || p.integer(p.entry(session, "CGSSessionScreenIsLocked")) != 0 {
		return Unavailable("screen_locked", "The screen is locked.", "Ask the user to unlock it.")
	}
	return nil
}

// needControl comes before reading elements and before sending input, which macOS would drop without a word.
func (p *pool) needControl() error {
	if !p.axTrusted(0) {
		// Asking is what puts the application on the list in System Settings.
		p.axTrusted(p.send(p.class("NSDictionary"), "dictionaryWithObject:forKey:", p.yes(), p.stringOf("AXTrustedCheckOptionPrompt")))
		return notTrusted()
	}
	// Set on the system's element, it holds for every element.
	p.axSetTimeout(p.own(p.axSystem()), float32(answerLimit.Seconds()))
	return p.needUnlocked()
}

func notTrusted() error {
	return Unavailable("accessibility_permission", "macOS has not allowed Gangway to control the computer.", fmt.Sprintf(permissionHint, "Accessibility"))
}

func (m *mac) Screen(context.Context) (screen image.Rectangle, _ error) {
	var displays [32]uint32
	var count uint32
	if m.activeDisplays(uint32(len(displays)), &displays[0], &count) != 0 || count == 0 {
		return screen, Unavailable("no_display", "No display is awake.", "Ask the user to wake it.")
	}
	for _, display := range displays[:count] {
		screen = screen.Union(m.displayBounds(display).rounded())
	}
	return screen, nil
}

// Capture runs the system's own program, because macOS 15 withdrew the plain function for it.
func (m *mac) Capture(ctx context.Context, area image.Rectangle) (_ image.Image, err error) {
	err = m.do(ctx, func(p *pool) error {
		// Without the permission, a screenshot would show only the wallpaper.
		if !p.mayCapture() && !p.askToCapture() {
			return Unavailable("screen_permission", "macOS has not allowed Gangway to see the screen.", fmt.Sprintf(permissionHint, "Screen Recording"))
		}
		return p.needUnlocked()
	})
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "gangway-screen-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	file, region := filepath.Join(folder, "screen.png"), fmt.Sprintf("-R%d,%d,%d,%d", area.Min.X, area.Min.Y, area.Dx(), area.Dy())
	if err := runSystemProgram(ctx, "screenshot_failed", "/usr/sbin/screencapture", "-x", "-tpng", region, file); err != nil {
		return nil, err
	}
	encoded, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return png.Decode(bytes.NewReader(encoded))
}

func runSystemProgram(ctx context.Context, reason, path string, args ...string) error {
	var complaint strings.Builder
	code, err := proc.Run(ctx, proc.Command{Path: path, Args: args, Env: proc.CleanEnv(), Stderr: &complaint})
	if err == nil && code != 0 {
		return fault.New(fault.ExecutionFailed, reason, "The system's %s failed with exit code %d.", filepath.Base(path), code).
			WithHint("The server's log (stderr) has what it said.").WithCause(errors.New(complaint.String()))
	}
	return err
}

package desk

import (
	"cmp"
	"context"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// Running asks the window server. NSWorkspace would be simpler, but keeps its
// first answer in a process whose main thread runs no event loop.
func (m *mac) Running(ctx context.Context) ([]App, error) {
	return inPool(ctx, m, func(p *pool) (apps []App, _ error) {
		const onScreenOnly, withoutDesktop, regularPolicy = 1 << 0, 1 << 4, 0
		// Only the list of those on the screen is in stacking order.
		all := slices.Concat(p.windows(onScreenOnly|withoutDesktop),
			slices.DeleteFunc(p.windows(withoutDesktop), func(w quartzWindow) bool { return w.onScreen }))
		front := p.frontPID()
		for _, app := range quartzApps(all) {
			running := p.runningApplication(app)
			if running == 0 || app.Windows[0].Minimized && p.send(running, "activationPolicy") != regularPolicy {
				continue
			}
			app.Name, app.Active = p.text(p.send(running, "localizedName")), app.PID == front
			apps = append(apps, app)
		}
		return apps, nil
	})
}

func (p *pool) windows(options uint32) (windows []quartzWindow) {
	for _, row := range p.items(p.own(p.copyWindows(options, 0))) {
		var box cgRect
		bounds := p.entry(row, "kCGWindowBounds")
		if alpha, _ := p.number(p.entry(row, "kCGWindowAlpha")); alpha == 0 || bounds == 0 || !p.rectOfDictionary(bounds, &box) {
			continue
		}
		windows = append(windows, quartzWindow{
			Window: Window{ID: uint64(p.integer(p.entry(row, "kCGWindowNumber"))), Title: p.text(p.entry(row, "kCGWindowName")), Bounds: box.rounded()},
			pid:    p.integer(p.entry(row, "kCGWindowOwnerPID")), layer: p.integer(p.entry(row, "kCGWindowLayer")),
			onScreen: p.integer(p.entry(row, "kCGWindowIsOnscreen")) != 0,
		})
	}
	return windows
}

func (p *pool) frontPID() int {
	var serial [2]uint32
	var pid int32
	if p.frontProcess(&serial) != 0 || p.processPID(&serial, &pid) != 0 {
		return 0
	}
	return int(pid)
}

func (p *pool) runningApplication(app App) ref {
	return p.send(p.class("NSRunningApplication"), "runningApplicationWithProcessIdentifier:", int32(app.PID))
}

func (m *mac) Activate(ctx context.Context, app App) error {
	return m.do(ctx, func(p *pool) error {
		// Since macOS 14, a process in the background can be sure of this only through accessibility.
		if err := p.needControl(); err != nil {
			return err
		}
		running := p.runningApplication(app)
		if running == 0 {
			return noWindow()
		}
		const ignoringOtherApps = uint(1 << 1)
		p.send(running, "unhide")
		p.send(running, "activateWithOptions:", ignoringOtherApps)
		// An application may refuse any of these, and the caller watches for the outcome.
		root := p.own(p.axApplication(int32(app.PID)))
		p.axSet(root, p.stringOf("AXFrontmost"), p.yes())
		if windows := p.items(p.attribute(root, "AXWindows")); len(windows) > 0 {
			p.axSet(windows[0], p.stringOf("AXMinimized"), p.send(p.class("NSNumber"), "numberWithBool:", false))
			p.axPerform(windows[0], p.stringOf("AXRaise"))
		}
		return nil
	})
}

// OwnerAt does not go by the list of windows, where clear ones such as the Dock's cover the whole screen.
func (m *mac) OwnerAt(ctx context.Context, at image.Point) (int, error) {
	return inPool(ctx, m, func(p *pool) (int, error) {
		if err := p.needControl(); err != nil {
			return 0, err
		}
		var hit ref
		if p.axElementAt(p.own(p.axSystem()), float32(at.X), float32(at.Y), &hit) != axSuccess || p.own(hit) == 0 {
			return 0, nil
		}
		// Another process may draw part of a window, such as a web page.
		if window := p.attribute(hit, "AXWindow"); p.is(window, p.axElementType) {
			hit = window
		}
		var pid int32
		p.axPID(hit, &pid)
		return int(pid), nil
	})
}

func (m *mac) Installed(ctx context.Context) ([]Program, error) {
	return inPool(ctx, m, func(p *pool) ([]Program, error) {
		folders := []string{"/Applications", "/System/Applications", "/System/Library/CoreServices/Applications"}
		if home, err := os.UserHomeDir(); err == nil {
			folders = slices.Insert(folders, 0, filepath.Join(home, "Applications"))
		}
		programs := append(programsByExtension(".app", folders...), Program{Name: "Finder", Path: "/System/Library/CoreServices/Finder.app"})
		for i, program := range programs {
			if path := p.stringOf(program.Path); path != 0 {
				bundle := p.send(p.class("NSBundle"), "bundleWithPath:", path)
				programs[i].ID = cmp.Or(p.text(p.send(bundle, "bundleIdentifier")), program.Name)
			}
		}
		return programs, nil
	})
}

func (*mac) Launch(ctx context.Context, launch Launch) error {
	// A target is an absolute path or a URL, so it is never taken for an option.
	var targets []string
	if launch.Target != "" {
		targets = []string{launch.Target}
	}
	path := cmp.Or(launch.Program.Path, launch.Executable)
	if !strings.EqualFold(filepath.Ext(path), ".app") {
		home, _ := os.UserHomeDir() // Without one, the program starts in our folder.
		if err := proc.Spawn(path, targets, home, os.Environ()); err != nil {
			return fault.New(fault.ExecutionFailed, "launch_failed", "The program could not be started.").
				WithHint("Check that it is an executable file.").WithCause(err)
		}
		return nil
	}
	args := []string{"-a", path}
	if launch.Background {
		args = append(args, "-g")
	}
	return runSystemProgram(ctx, "launch_failed", "/usr/bin/open", append(args, targets...)...)
}

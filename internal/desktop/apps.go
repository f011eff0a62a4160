package desktop

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/platform/desk"
	"gangway/internal/platform/proc"
)

const (
	maxCandidates = 10
	maxTitles     = 10
	// focusPatience is how long a window or an element gets to take the keyboard.
	focusPatience = 5 * time.Second
)

// App is a running application as a caller sees it.
type App struct {
	PID     int      `json:"pid"`
	Name    string   `json:"name"`
	Active  bool     `json:"active"`
	Windows []string `json:"windows"`
}

func describe(app desk.App) *App {
	shown := &App{PID: app.PID, Name: charset.Head(app.Name, maxNameBytes), Active: app.Active, Windows: []string{}}
	for _, window := range app.Windows[:min(len(app.Windows), maxTitles)] {
		shown.Windows = append(shown.Windows, charset.Head(window.Title, maxNameBytes))
	}
	return shown
}

// Program is an installed application as a caller sees it.
type Program struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// List returns the running and the installed applications that mention query.
func (e *Engine) List(ctx context.Context, query string) (running []App, installed []Program, err error) {
	d, err := e.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer d.Close()
	apps, err := d.Running(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, app := range apps {
		if mentions(app, query) {
			running = append(running, *describe(app))
		}
	}
	programs, err := d.Installed(ctx)
	for _, program := range programs {
		if containsFold(program.ID, query) || containsFold(program.Name, query) {
			installed = append(installed, Program{ID: program.ID, Name: charset.Head(program.Name, maxNameBytes)})
		}
	}
	slices.SortFunc(installed, func(a, b Program) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.ID, b.ID))
	})
	return running, installed, err
}

func mentions(app desk.App, text string) bool {
	return containsFold(app.Name, text) || slices.ContainsFunc(app.Windows, func(w desk.Window) bool { return containsFold(w.Title, text) })
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// findApp takes a process id, a name or a window's title. Part of one is not
// enough: the title of another application's window may hold any word.
func findApp(ctx context.Context, d desk.Desktop, name string) (desk.App, error) {
	apps, err := d.Running(ctx)
	if err != nil {
		return desk.App{}, err
	}
	for _, matches := range []func(desk.App) bool{
		func(app desk.App) bool { return strconv.Itoa(app.PID) == name },
		func(app desk.App) bool { return strings.EqualFold(app.Name, name) },
		func(app desk.App) bool {
			return slices.ContainsFunc(app.Windows, func(w desk.Window) bool { return strings.EqualFold(w.Title, name) })
		},
	} {
		if found := filter(apps, matches); len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return desk.App{}, fault.New(fault.Conflict, "application_ambiguous", "%d running applications match %.80q.", len(found), name).
				WithHint("Give the process id of one as application.").WithCandidates(appCandidates(found)...)
		}
	}
	if near := filter(apps, func(app desk.App) bool { return mentions(app, name) }); len(near) > 0 {
		apps = near
	}
	return desk.App{}, fault.New(fault.NotFound, "application_not_running", "No application called %.80q has a window.", name).
		WithHint("Give a candidate's process id, or open it with computer_apps.").WithCandidates(appCandidates(apps)...)
}

func appCandidates(apps []desk.App) (lines []string) {
	for _, app := range apps[:min(len(apps), maxCandidates)] {
		shown := describe(app)
		lines = append(lines, fmt.Sprintf("%d %s %.80q", shown.PID, shown.Name, shown.Windows[:min(len(shown.Windows), 1)]))
	}
	return lines
}

// appWhere returns the zero App if none matches.
func appWhere(ctx context.Context, d desk.Desktop, matches func(desk.App) bool) (desk.App, error) {
	apps, err := d.Running(ctx)
	if i := slices.IndexFunc(apps, matches); i >= 0 {
		return apps[i], err
	}
	return desk.App{}, err
}

func withPID(pid int) func(desk.App) bool { return func(app desk.App) bool { return app.PID == pid } }

func isActive(app desk.App) bool { return app.Active }

// Activate gives a running application the keyboard.
func (e *Engine) Activate(ctx context.Context, name string) (*App, error) {
	d, release, err := e.control(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	app, err := findApp(ctx, d, name)
	if err == nil {
		app, err = activate(ctx, d, app)
	}
	return describe(app), err
}

func activate(ctx context.Context, d desk.Desktop, app desk.App) (now desk.App, err error) {
	inFront := func(app desk.App) bool { return app.Active && (len(app.Windows) == 0 || !app.Windows[0].Minimized) }
	if inFront(app) {
		return app, nil
	}
	if err := d.Activate(ctx, app); err != nil {
		return app, err
	}
	active, err := await(ctx, focusPatience, func() (bool, error) {
		now, err = appWhere(ctx, d, withPID(app.PID))
		return inFront(now), err
	})
	if err == nil && !active {
		err = fault.New(fault.Conflict, "not_activated", "The application did not come to the front.").
			WithHint("Observe the whole screen: a dialog or a locked session may hold the keyboard.")
	}
	return now, err
}

// Opening asks for an application to be started.
type Opening struct {
	// Name is an installed application, a program on PATH or an absolute path.
	Name string
	// Target is an absolute path or a URL, or empty.
	Target     string
	Background bool
	// Wait is how long to watch for its window.
	Wait time.Duration
}

// Open starts an application, and returns the one that then showed a new window, or nil.
func (e *Engine) Open(ctx context.Context, o Opening) (*App, error) {
	d, release, err := e.control(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	launch, err := findProgram(ctx, d, o.Name)
	if err != nil {
		return nil, err
	}
	before, err := d.Running(ctx)
	if err != nil {
		return nil, err
	}
	launch.Target, launch.Background = o.Target, o.Background
	if err := d.Launch(ctx, launch); err != nil {
		return nil, err
	}
	// The process that was started may hand over to one that was running, and leave.
	var opened desk.App
	shown, err := await(ctx, o.Wait, func() (bool, error) {
		opened, err = appWhere(ctx, d, func(app desk.App) bool {
			i := slices.IndexFunc(before, withPID(app.PID))
			return i < 0 || len(app.Windows) > len(before[i].Windows) || app.Active && !before[i].Active && launches(launch, app)
		})
		return opened.PID != 0, err
	})
	if err != nil {
		return nil, fault.From(err).AfterSideEffects()
	}
	if !shown {
		return nil, nil
	}
	return describe(opened), nil
}

func launches(launch desk.Launch, app desk.App) bool {
	return slices.ContainsFunc([]string{launch.Program.Name, launch.Program.ID, filepath.Base(launch.Executable)},
		func(name string) bool { return strings.EqualFold(name, app.Name) })
}

func findProgram(ctx context.Context, d desk.Desktop, name string) (desk.Launch, error) {
	programs, err := d.Installed(ctx)
	if err != nil {
		return desk.Launch{}, err
	}
	found := filter(programs, func(p desk.Program) bool { return p.ID == name })
	if len(found) == 0 {
		found = filter(programs, func(p desk.Program) bool { return strings.EqualFold(p.Name, name) || strings.EqualFold(p.ID, name) })
	}
	switch {
	case len(found) == 1:
		return desk.Launch{Program: found[0]}, nil
	case len(found) > 1:
		return desk.Launch{}, fault.New(fault.Conflict, "application_ambiguous", "%d installed applications are called %.80q.", len(found), name).
			WithHint("Give the id of one as application.").WithCandidates(programIDs(found)...)
	}
	if path, err := proc.Find(name, "", os.Environ()); err == nil {
		return desk.Launch{Executable: path}, nil
	}
	near := filter(programs, func(p desk.Program) bool { return containsFold(p.Name, name) || containsFold(p.ID, name) })
	return desk.Launch{}, fault.New(fault.NotFound, "application_not_found", "No application or program is called %.80q.", filepath.Base(name)).
		WithHint("List the applications with computer_apps.").WithCandidates(programIDs(near)...)
}

func programIDs(programs []desk.Program) (ids []string) {
	for _, program := range programs[:min(len(programs), maxCandidates)] {
		ids = append(ids, program.ID)
	}
	return ids
}

package desktop

import (
	"context"
	"image"

	"gangway/internal/fault"
	"gangway/internal/platform/desk"
)

// View says what an observation takes in.
type View struct {
	Surface Surface `json:"surface"`
	TabID   string  `json:"tab_id,omitempty"`
	// TabSwitch lets a screenshot bring the tab to the front.
	TabSwitch bool `json:"tab_switch,omitempty"`
	// WholeScreen shows every display, and the tree of the active application.
	WholeScreen bool `json:"whole_screen,omitempty"`

	Tree   bool `json:"tree,omitempty"`
	Values bool `json:"values,omitempty"`
	Menus  bool `json:"menus,omitempty"`
	// Elements and Depth bound the walk of an application's tree.
	Elements int `json:"elements"`
	Depth    int `json:"depth"`
	// TabFrames, with the page's own, and TabDepth bound what is shown of a tab's. 0 is no bound.
	TabFrames int `json:"tab_frames,omitempty"`
	TabDepth  int `json:"tab_depth,omitempty"`

	Format  string `json:"format,omitempty"`
	Quality int    `json:"quality,omitempty"`
}

// Observing asks for an observation.
type Observing struct {
	Account string
	// Application is a process id, a name or a window's title, unless View.WholeScreen.
	Application string
	View        View
	Page        Page
	Screenshot  bool
}

// Observation is what a caller is shown.
type Observation struct {
	SnapshotID string
	Tree       string
	// Next is the offset of the lines that were left out, or 0.
	Next int
	// Incomplete says that the walk of the tree met a limit.
	Incomplete bool
	// Folded says that the view's bounds left out some of a tab's tree.
	Folded  bool
	Picture *Picture

	App *App
	// Area is the part of the screen that the picture shows.
	Area image.Rectangle

	URL, Title string
}

// Observe looks at an application or a tab, and keeps a snapshot of it.
func (e *Engine) Observe(ctx context.Context, o Observing) (Observation, error) {
	if o.View.Surface == Browser {
		return e.observeTab(ctx, o)
	}
	d, err := e.connect(ctx)
	if err != nil {
		return Observation{}, err
	}
	defer d.Close()
	var app desk.App
	if o.View.WholeScreen {
		app, err = appWhere(ctx, d, isActive)
	} else {
		app, err = findApp(ctx, d, o.Application)
	}
	if err != nil {
		return Observation{}, err
	}
	seen, err := read(ctx, d, app, &snapshot{Account: o.Account, View: o.View})
	if err != nil {
		return Observation{}, withoutTreeHint(err)
	}
	out := Observation{Incomplete: seen.incomplete, Area: seen.Area}
	if app.PID != 0 {
		out.App = describe(app)
	}
	out.Tree, out.Next = o.Page.of(render(seen.Nodes, o.View.Values))
	if o.Screenshot {
		if out.Picture, err = seen.photograph(ctx, d); err != nil {
			return Observation{}, err
		}
	}
	out.SnapshotID, err = e.keep(&seen.snapshot)
	return out, err
}

func withoutTreeHint(err error) error {
	coded := *fault.From(err)
	if coded.Code != fault.Unavailable && coded.Code != fault.Timeout {
		return err
	}
	return coded.WithHint("%s With include_tree=false you get the screenshot alone.", coded.Hint)
}

// sight is a snapshot together with what is not stored.
type sight struct {
	snapshot
	app        desk.App
	elements   []desk.Element
	incomplete bool
}

// read looks at an application in the way that before did, and keeps its refs.
func read(ctx context.Context, d desk.Desktop, app desk.App, before *snapshot) (*sight, error) {
	view := before.View
	seen := &sight{snapshot: snapshot{Account: before.Account, View: view, PID: app.PID, Windows: showing(app)}, app: app}
	screen, err := d.Screen(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range seen.Windows {
		seen.Area = seen.Area.Union(w.Bounds.Intersect(screen))
	}
	if view.WholeScreen {
		apps, err := d.Running(ctx)
		if err != nil {
			return nil, err
		}
		seen.Area, seen.Everyone = screen, showing(apps...)
	}
	if view.Tree && app.PID != 0 {
		seen.elements, seen.incomplete, err = d.Tree(ctx, app, desk.TreeLimits{Elements: view.Elements, Depth: view.Depth, Menus: view.Menus})
	}
	seen.Nodes = outline(seen.elements)
	seen.LastRef = number(seen.Nodes, before)
	return seen, err
}

func showing(apps ...desk.App) (windows []window) {
	for _, app := range apps {
		for _, w := range app.Windows {
			if !w.Minimized {
				windows = append(windows, window{w.ID, w.Bounds})
			}
		}
	}
	return windows
}

func (s *sight) photograph(ctx context.Context, d desk.Desktop) (*Picture, error) {
	if s.Area.Empty() {
		return nil, fault.New(fault.Conflict, "not_on_screen", "The application has no window on the screen.").
			WithHint("Activate it with computer_apps, or set include_screenshot=false.")
	}
	shot, err := d.Capture(ctx, s.Area)
	if err != nil {
		return nil, err
	}
	s.Look = lookOf(shot)
	return encode(shot, s.View.Format, s.View.Quality)
}

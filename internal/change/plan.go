package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/workspace"
)

// entryBytes is about what one entry's name and metadata take in the journal.
const entryBytes = 256

// Plan gathers the parts of one change, and checks each against the caller's view.
type Plan struct {
	Request
	body
	ctx    context.Context
	limits Limits
	undoes string
	// copyToMove is set once a rename has proved impossible.
	copyToMove bool

	files       map[string]*File
	fileOrder   []*File
	loadedBytes int64
	newFolders  map[string]bool
	// vacated are the paths that the steps so far leave empty.
	vacated     map[string]bool
	twins       *workspace.TwinFinder
	backupBytes int64
	// lossy is set once something is displaced that the journal will not hold.
	lossy bool
}

func (j *Journal) newPlan(ctx context.Context, request Request, copyToMove bool) *Plan {
	request.View = request.View.ForManyChecks()
	return &Plan{
		Request: request, ctx: ctx, limits: j.limits, copyToMove: copyToMove,
		files: map[string]*File{}, newFolders: map[string]bool{}, vacated: map[string]bool{}, twins: request.View.TwinFinder(),
	}
}

func (p *Plan) undoable() bool { return !p.lossy }

// canHold reports whether the journal has room to bring s back.
func (p *Plan) canHold(s snapshot) bool {
	return p.backupBytes+s.cost() <= p.limits.ChangeBytes && !slices.ContainsFunc(s, func(n node) bool { return n.Kind == kindSpecial })
}

func (s snapshot) cost() int64 { return s.bytes() + entryBytes*int64(len(s)) }

// put plans for next to take the place of old. Either may be empty.
func (p *Plan) put(at workspace.Path, old, next snapshot) error {
	if err := old.checkRemovable(at); err != nil {
		return err
	}
	switch {
	case len(old) == 0:
		p.addStep(at, nil, next)
		return p.makeWay(at)
	case len(next) == 0 || old.is(kindFile) && next.is(kindFile):
		p.addStep(at, old, next)
	default:
		p.addStep(at, old, nil)
		p.addStep(at, nil, next)
	}
	return nil
}

func (p *Plan) addStep(at workspace.Path, old, next snapshot) {
	s := &step{At: placeOf(at), Spare: atomicfile.SpareName(), Before: old.fingerprint(), After: next.fingerprint(), Old: old, staged: next}
	if len(old) > 0 && len(next) > 0 && old[0].Metadata.Mode != next[0].Metadata.Mode {
		s.NewMode = &next[0].Metadata.Mode
	}
	if s.Before == s.After && s.NewMode == nil {
		return
	}
	p.lossy = p.lossy || s.Before.BySize || !p.canHold(old)
	p.backupBytes += old.cost()
	p.Steps, p.vacated[at.Abs] = append(p.Steps, s), len(next) == 0
}

// makeWay plans the folders that a new entry needs, and refuses a twin of an existing name.
func (p *Plan) makeWay(at workspace.Path) error {
	var missing []place
	outermost := at
	for parent := at.Parent(); !p.newFolders[parent.Abs]; parent = parent.Parent() {
		if _, err := parent.Lstat(); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) || parent.IsRoot() {
			return err
		}
		if err := p.View.CheckWriteFolder(parent); err != nil {
			return err
		}
		p.newFolders[parent.Abs], outermost = true, parent
		missing = append(missing, placeOf(parent))
	}
	slices.Reverse(missing)
	p.Folders = append(p.Folders, missing...)
	if p.undoes != "" {
		return nil
	}
	return p.twins.Check(outermost, at)
}

// checkWrite refuses unless the caller may write every entry of s, placed at top.
func (p *Plan) checkWrite(top workspace.Path, s snapshot) error {
	for _, n := range s {
		if err := p.checkEntry(top, n); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) checkEntry(top workspace.Path, n node) error {
	at := top
	if n.Name != "." {
		at = top.Child(string(n.Name))
		if p.View.HiddenEntry(at.Abs) {
			return holdsHidden(top)
		}
	}
	switch n.Kind {
	case kindFolder:
		return p.View.CheckWriteFolder(at)
	case kindLink:
		return p.View.CheckWriteLink(at)
	default:
		return p.View.CheckWrite(at)
	}
}

// holdsHidden does not say which entry, because its name is hidden too.
func holdsHidden(top workspace.Path) error {
	return fault.New(fault.PolicyDenied, "denied_path", "%q has hidden files, which this would expose, replace or destroy.", top).
		WithHint("Work on the files that list_files shows, or ask the owner to do it.").WithPath(top.String())
}

func (p *Plan) change() *change {
	at := p.View.Workspace().Dir
	if len(p.Steps) > 0 {
		at = string(p.Steps[0].At.Root)
	}
	if p.lossy {
		for _, s := range p.Steps {
			s.Old = nil
		}
	}
	return &change{body: p.body, Change: store.Change{
		ID: ident.New(idPrefix), CallID: p.CallID, Tool: p.Tool, Authority: p.View.Authority(workspace.Recorded(at, at)),
		Status: store.ChangeStaging, Undoes: p.undoes, Undoable: p.undoable(), Summary: p.summary(), CreatedAt: time.Now(),
		Span: telemetry.SpanFrom(p.ctx).Child(),
	}}
}

func (p *Plan) summary() string {
	if len(p.Steps) == 0 {
		return "nothing"
	}
	s := p.Steps[len(p.Steps)-1]
	name := workspace.QuoteName(s.At.path().Name)
	if s.From != nil {
		name = workspace.QuoteName(s.From.path().Name) + " to " + name
	}
	if more := len(p.Steps) - 1; more > 0 {
		name += fmt.Sprintf(" and %d more", more)
	}
	return string(s.action()) + " " + name
}

package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"gangway/internal/change"
	"gangway/internal/charset"
	"gangway/internal/dashboard/view"
	"gangway/internal/fault"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

const (
	permanent view.Status = "permanent"
	// maxComparedBytes bounds what is read for one page.
	maxComparedBytes = 16 << 20
)

func (s *source) changes(r *http.Request, page *view.Page) error {
	q := newQuery(r, "changes", choice("status", "Status", "applied", "undone", string(permanent)), box("tool", "Tool"), box("account", "Account"))
	list, err := sift(q, func(before string) (rows []view.ChangeRow, cursors []string, err error) {
		found, err := s.Ledger.ChangesBefore(r.Context(), before, siftBatch)
		for _, c := range found {
			rows, cursors = append(rows, s.changeRow(c)), append(cursors, c.ID)
		}
		return rows, cursors, err
	}, func(c view.ChangeRow) bool {
		return q.is("status", string(c.Status)) && q.is("tool", c.Tool) && q.is("account", c.Account) && s.finds(q, c.ID, c.Text, c.Tool, c.Workspace)
	})
	page.Name, page.Body = view.ChangesPage, list
	return err
}

func (s *source) changeRow(c store.Change) view.ChangeRow {
	row := view.ChangeRow{
		ID: c.ID, Link: view.Link{Text: c.Summary, Href: pageOf(c.ID)}, Status: view.Status(c.Status),
		Tool: c.Tool, Account: accountName(c.Account), Workspace: place(c.Workspace), At: c.CreatedAt,
	}
	if !c.Undoable {
		row.Status = permanent
	}
	return row
}

func (s *source) change(r *http.Request, page *view.Page) error {
	ctx := r.Context()
	c, err := s.Journal.Find(ctx, r.PathValue("id"))
	if fault.Is(err, fault.NotFound) {
		return fault.From(err).WithHint("The undo journal keeps a limited number of changes. The events still name it.")
	}
	if err != nil {
		return err
	}
	body := &view.Change{ChangeRow: s.changeRow(c), Trace: traceLink(c.Span.TraceID), Facts: facts(
		code("Folder", c.Workspace), fact("Profile", string(c.Profile)), linked("Undoes", c.Undoes),
	)}
	switch {
	case !c.Undoable:
		body.NoUndo = "It displaced more than the journal could hold."
	case c.Status == store.ChangeUndone:
		body.NoUndo = "It has been undone. To redo it, undo the change that undid it."
	default:
		body.Undo = s.command("undo", c.ID)
	}
	body.Diff, err = s.diff(c.ID, func(b *diffBuilder) error { return s.compare(ctx, c, b) })
	page.Name, page.Title, page.Body = view.ChangePage, "Change "+c.ID, body
	return err
}

func (s *source) compare(ctx context.Context, c store.Change, b *diffBuilder) error {
	roots, err := s.Journal.Roots(ctx, c)
	if err != nil {
		return err
	}
	set, _, err := s.workspacesAt(roots...)
	if err != nil {
		return err
	}
	sight, err := set.View(onlooker(), "")
	if err != nil {
		return err
	}
	comparisons, err := s.Journal.Compare(ctx, c, sight.Hidden)
	if err != nil {
		return err
	}
	name := func(p workspace.Path) string {
		if relative, inside := workspace.Within(c.Workspace, p.Abs); inside {
			return filepath.ToSlash(relative)
		}
		return p.Abs
	}
	read := 0
	for found := range comparisons {
		file := view.FileDiff{Action: found.Action, Path: name(found.At), Note: gapNote(found.Gap)}
		if found.From.Abs != "" {
			file.From = name(found.From)
		}
		if b.cut = b.cut || read > maxComparedBytes; !b.begin(file) {
			break
		}
		read += len(found.Before) + len(found.After)
		b.addFile(found.Before, found.After)
	}
	return ctx.Err()
}

func (b *diffBuilder) addFile(before, after []byte) {
	old, oldErr := charset.Of(before).Decode(before)
	now, nowErr := charset.Of(after).Decode(after)
	if oldErr != nil || nowErr != nil || strings.ContainsRune(old, 0) || strings.ContainsRune(now, 0) {
		b.file().Note = cmp.Or(b.file().Note, binaryNote)
		return
	}
	// The library takes many times the size of what it is given, and a page shows little.
	old, now, skipped, cut := changedPart(old, now)
	_, hunks, found := strings.Cut(udiff.Unified("a", "b", old, now), "\n@@")
	if !found {
		b.cut = b.cut || cut
		return
	}
	for line := range strings.Lines("@@" + hunks) {
		if ranges := strings.Fields(line); line[0] == '@' {
			line = fmt.Sprintf("@@ -%d +%d @@", firstLine(ranges[1])+skipped, firstLine(ranges[2])+skipped)
		}
		b.add(line)
	}
	b.cut = b.cut || cut
}

// changedPart drops the equal lines at each end, but for some context, and all after maxComparedLines.
func changedPart(before, after string) (old, now string, skipped int, cut bool) {
	const maxComparedLines = 10 * maxDiffLines
	head, tail := charset.CommonPrefix(before, after), charset.CommonSuffix(before, after)
	tail = min(tail, len(before)-head, len(after)-head)
	for range udiff.DefaultContextLines + 1 {
		head = max(strings.LastIndexByte(before[:head], '\n'), 0)
		if end := strings.IndexByte(before[len(before)-tail:], '\n'); end >= 0 {
			tail -= end + 1
		} else {
			tail = 0
		}
	}
	if head > 0 {
		head++
	}
	start := func(text string) string {
		text, size, count := text[head:len(text)-tail], 0, 0
		for line := range strings.Lines(text) {
			if count++; count > maxComparedLines {
				cut = true
				break
			}
			size += len(line)
		}
		return text[:size]
	}
	old, now = start(before), start(after)
	return old, now, strings.Count(before[:head], "\n"), cut
}

func gapNote(gap change.Gap) string {
	switch gap {
	case change.Overtaken:
		return "Something else has edited this file since. The diff is against the file as it is now, so it holds those edits too."
	case change.NotKept:
		return "Its content is no longer in the journal or on the disk."
	case change.TooLarge:
		return fmt.Sprintf("It is over %d MiB, too large to compare.", change.MaxComparedBytes>>20)
	case change.NoFile:
		return "It is a folder or a link."
	case change.Hidden:
		return "It is a secret or denied file, so its content is not shown."
	case change.NoGap:
	}
	return ""
}

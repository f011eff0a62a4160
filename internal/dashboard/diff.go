package dashboard

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"gangway/internal/dashboard/view"
	"gangway/internal/secret/mask"
)

const (
	maxDiffBytes = 256 << 10
	maxDiffLines = 4000
	maxDiffFiles = 200

	// The diff of a running task is a snapshot, which leaves objects in its repository.
	diffLife  = 10 * time.Second
	keptDiffs = 4
)

// diffBuilder gathers a diff up to what one page can hold.
type diffBuilder struct {
	view.Diff
	bytes, lines int
	// cut says that something did not fit.
	cut bool
	// old and new are the numbers of the next line on each side.
	old, new int
}

// begin starts the next file, if there is room.
func (b *diffBuilder) begin(file view.FileDiff) bool {
	if b.cut = b.cut || len(b.Files) == maxDiffFiles; !b.cut {
		b.Files = append(b.Files, file)
	}
	return !b.cut
}

func (b *diffBuilder) file() *view.FileDiff { return &b.Files[len(b.Files)-1] }

// add takes a line of a hunk, or its header. A line is never cut, as that could leave half a secret.
func (b *diffBuilder) add(text string) {
	b.bytes, b.lines = b.bytes+len(text), b.lines+1
	if b.cut = b.cut || b.bytes > maxDiffBytes || b.lines > maxDiffLines; b.cut || text == "" {
		return
	}
	file, line := b.file(), view.Line{Text: strings.Clone(strings.TrimRight(text[1:], "\r\n"))}
	switch text[0] {
	case '@':
		line.Kind, line.Text = view.Hunk, "@"+line.Text
		if ranges := strings.Fields(text); len(ranges) > 2 {
			b.old, b.new = firstLine(ranges[1]), firstLine(ranges[2])
		}
	case '+':
		line.Kind, line.New = view.Added, b.new
		b.new, b.Added, file.Added = b.new+1, b.Added+1, file.Added+1
	case '-':
		line.Kind, line.Old = view.Removed, b.old
		b.old, b.Removed, file.Removed = b.old+1, b.Removed+1, file.Removed+1
	case ' ':
		line.Kind, line.Old, line.New = view.Context, b.old, b.new
		b.old, b.new = b.old+1, b.new+1
	default:
		line.Kind, line.Text = view.Hunk, strings.TrimSpace(line.Text) // No newline at the end of the file.
	}
	file.Lines = append(file.Lines, line)
}

// firstLine reads a range such as -12,3.
func firstLine(span string) int {
	start, _, _ := strings.Cut(span[1:], ",")
	number, _ := strconv.Atoi(start) // Only git and the diff library write them.
	return number
}

// addGit takes git's own output.
func (b *diffBuilder) addGit(diff string) {
	inHunks := false
	for line := range strings.Lines(diff) {
		header := strings.TrimSuffix(line, "\n")
		switch inHunks = inHunks || strings.HasPrefix(line, "@@"); {
		case header == line:
			b.cut = true
		case strings.HasPrefix(line, "diff --git "):
			// Both names are the same, unless a later line says that the file was renamed.
			names := strings.TrimPrefix(header, "diff --git ")
			b.begin(view.FileDiff{Action: "edit", Path: strings.TrimPrefix(unquote(names[:len(names)/2]), "a/")})
			inHunks = false
		case len(b.Files) == 0:
		case inHunks:
			b.add(line)
		default:
			describe(b.file(), header)
		}
		if b.cut {
			return
		}
	}
}

func describe(file *view.FileDiff, header string) {
	var rest string
	begins := func(prefix string) (found bool) {
		rest, found = strings.CutPrefix(header, prefix)
		return found
	}
	switch {
	case begins("rename from "):
		file.Action, file.From = "move", unquote(rest)
	case begins("rename to "):
		file.Path = unquote(rest)
	case begins("new mode "):
		file.Note = "Its mode is now " + rest + "."
	case begins("new file"):
		file.Action = "create"
	case begins("deleted file"):
		file.Action = "delete"
	case begins("Binary"):
		file.Note = binaryNote
	}
}

const binaryNote = "It is not text."

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func (b *diffBuilder) note(format string, args ...any) {
	b.Note = strings.TrimSpace(b.Note + " " + fmt.Sprintf(format, args...))
}

// hideKeys masks private keys line by line. A hunk may lack a key's first line,
// and one that only begins like a key must not hide the code after it.
func hideKeys(lines []view.Line) {
	fullLine := keyLine()
	inKey := false
	for i, line := range lines {
		text := strings.TrimSpace(line.Text)
		encoded := fullLine.MatchString(text)
		mixedCase := text != strings.ToLower(text) && text != strings.ToUpper(text)
		if encoded && (inKey || len(text) >= 64 && mixedCase) {
			lines[i].Text, inKey = mask.Masked, true
		} else {
			inKey = strings.Contains(text, "BEGIN") && strings.Contains(text, "PRIVATE KEY")
		}
	}
}

var keyLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9+/]{1,76}={0,2}$`) })

// diffCache keeps a page that is polled from running git each time.
type diffCache struct {
	mu   sync.Mutex
	kept map[string]keptDiff
}

type keptDiff struct {
	view.Diff
	until time.Time
}

// diff returns a masked diff, which others share. The longer it took to make, the longer it is kept.
func (s *source) diff(key string, build func(*diffBuilder) error) (view.Diff, error) {
	cache := &s.diffs
	cache.mu.Lock()
	kept := cache.kept[key]
	cache.mu.Unlock()
	began := time.Now()
	if began.Before(kept.until) {
		return kept.Diff, nil
	}
	var b diffBuilder
	if err := build(&b); err != nil {
		return view.Diff{}, err
	}
	if b.cut {
		b.note("The rest is too long to show, and is not counted.")
	}
	for _, file := range b.Files {
		hideKeys(file.Lines)
	}
	s.maskAll(&b.Files)
	b.Note = s.shown(b.Note)
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if len(cache.kept) >= keptDiffs || cache.kept == nil {
		cache.kept = map[string]keptDiff{}
	}
	cache.kept[key] = keptDiff{b.Diff, time.Now().Add(max(diffLife, 10*time.Since(began)))}
	return b.Diff, nil
}

package page

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"gangway/internal/charset"
)

// Query asks for a part of a page in one format.
type Query struct {
	// Format is snapshot, which is the default, text, source or console.
	Format string `json:"format,omitempty"`
	// Ref narrows the read to one element.
	Ref string `json:"ref,omitempty"`
	// Filter keeps the lines that have it, in any case.
	Filter string `json:"filter,omitempty"`
	// Offset and Limit are in bytes of the filtered text.
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit"`
}

// Reading answers a Query. All of it is masked.
type Reading struct {
	Text  string `json:"text"`
	URL   string `json:"url"`
	Title string `json:"title,omitempty"`
	// Next is the offset from which to go on, or 0 at the end.
	Next    int  `json:"next,omitempty"`
	Total   int  `json:"total"`
	Loading bool `json:"loading,omitempty"`
	// Errors counts the console's errors since the page was loaded.
	Errors int `json:"errors,omitempty"`
}

// Read returns a bounded piece of the page.
func (t *Tab) Read(ctx context.Context, q Query) (Reading, error) {
	var text, title string
	var err error
	switch q.Format {
	case "text":
		text, title, err = t.prose(ctx, q.Ref)
	case "source":
		text, title, err = t.source(ctx, q.Ref)
	case "console":
		t.lookForPasswords(ctx)
		text = t.consoleText()
	default:
		text, title, err = t.outline(ctx, q.Ref, q.Filter)
		q.Filter = ""
	}
	if err != nil {
		return Reading{}, err
	}
	if q.Filter != "" {
		text = excerpts(text, q.Filter)
	}
	reading := Reading{
		URL: charset.Clip(t.Mask(t.URL()), longestURL), Title: charset.Clip(t.Mask(title), longestName),
		Total: len(text), Loading: t.Loading(), Errors: t.consoleErrors(),
	}
	reading.Text, reading.Next = piece(text, q.Offset, q.Limit)
	return reading, nil
}

func (t *Tab) outline(ctx context.Context, ref, filter string) (text, title string, err error) {
	s, err := t.snapshot(ctx, ref)
	if err != nil {
		return "", "", err
	}
	if filter != "" {
		s.nodes = matching(s.nodes, filter)
	}
	return render(s.nodes, ref != "" || filter != ""), s.Title, nil
}

// proseLine is a line of text, or the place of a frame.
type proseLine struct {
	text  string
	frame int
}

func (l *proseLine) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, &l.text)
	}
	return json.Unmarshal(raw, &l.frame)
}

func (t *Tab) prose(ctx context.Context, ref string) (text, title string, err error) {
	top, err := gather(ctx, t, ref, "prose", func(lines []proseLine) (frames []int) {
		for _, line := range lines {
			if line.frame != 0 {
				frames = append(frames, line.frame)
			}
		}
		return frames
	})
	if err != nil {
		return "", "", err
	}
	var out strings.Builder
	var write func(*document[[]proseLine])
	write = func(d *document[[]proseLine]) {
		for _, line := range d.Content {
			if line.frame == 0 {
				out.WriteString(line.text + "\n")
			} else if inner := d.inner[line.frame]; inner != nil {
				write(inner)
			}
		}
	}
	write(top)
	return t.Mask(out.String()), top.Title, nil
}

// markup is a document's source, and the ids of its frames' elements.
type markup struct {
	HTML   string `json:"html"`
	Frames []int  `json:"frames"`
}

func (t *Tab) source(ctx context.Context, ref string) (text, title string, err error) {
	top, err := gather(ctx, t, ref, "markup", func(m markup) []int { return m.Frames })
	if err != nil {
		return "", "", err
	}
	var out strings.Builder
	var write func(*document[markup])
	write = func(d *document[markup]) {
		out.WriteString(t.Mask(d.Content.HTML) + "\n")
		for _, id := range d.Content.Frames {
			if inner := d.inner[id]; inner != nil {
				fmt.Fprintf(&out, "<!-- frame %s -->\n", Element{d.world, id}.Ref())
				write(inner)
			}
		}
	}
	write(top)
	return out.String(), top.Title, nil
}

// lookForPasswords learns what to mask, if the page can answer. The console of one that cannot is still of use.
func (t *Tab) lookForPasswords(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, framePatience+time.Second)
	defer cancel()
	frames, _ := t.Frames(ctx)
	for _, frame := range frames {
		var values []string
		if frame.Eval(ctx, &values, "function () { return this.passwords(); }") == nil {
			t.NotePasswords(values...)
		}
	}
}

// margin is how much of a long line is shown on each side of a match.
const margin = 200

// excerpts keeps the lines that have a text. Of long lines, such as minified markup, it keeps what is near.
func excerpts(text, wanted string) string {
	pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(wanted, "\ufffd")))
	var out strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		matches := pattern.FindAllStringIndex(line, -1)
		for i := 0; i < len(matches); i++ {
			start := charset.RuneStart(line, max(0, matches[i][0]-margin))
			for i+1 < len(matches) && matches[i+1][0]-matches[i][1] <= 2*margin {
				i++
			}
			if start > 0 {
				out.WriteString("…")
			}
			out.WriteString(charset.Clip(line[start:], matches[i][1]+margin-start) + "\n")
		}
	}
	return out.String()
}

// piece cuts up to limit bytes out of text. It ends after a line, unless that would waste half of them.
func piece(text string, offset, limit int) (part string, next int) {
	start := charset.RuneStart(text, offset)
	if len(text)-start <= limit {
		return text[start:], 0
	}
	end := charset.RuneStart(text, start+limit)
	if line := strings.LastIndexByte(text[start:end], '\n'); line >= limit/2 {
		end = start + line + 1
	}
	if end == start {
		_, size := utf8.DecodeRuneInString(text[start:])
		end += size
	}
	return text[start:end], end
}

package files

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"strconv"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/search"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

type searchInput struct {
	Query         string `json:"query" required:"true"`
	Regex         bool   `json:"regex" doc:"RE2 syntax"`
	CaseSensitive bool   `json:"case_sensitive" default:"true"`
	ContextLines  int    `json:"context_lines" min:"0" max:"100"`
	MaxResults    int    `json:"max_results" default:"100" min:"1"`
	walkInput
}

type searchFacts struct {
	Hits int `json:"hits"`
	walkFacts
	Binary int    `json:"binary,omitempty"`
	Hint   string `json:"hint,omitempty"`
}

// looksLikeRegex spots the syntax that is seldom meant as text.
func looksLikeRegex(query string) bool {
	return strings.ContainsAny(query, `|\`) || strings.Contains(query, ".*") || strings.HasPrefix(query, "^")
}

func searchText(memory *search.Memory) *tool.Tool {
	return tool.Reading(tool.Spec{
		Name:        "search_text",
		Description: "Find lines in files, like ripgrep: path:line:text per hit. Literal unless regex. Skips binary files and what .gitignore ignores.",
		Toolset:     tool.Files, Effect: policy.Read, Idempotent: true,
	}, func(ctx context.Context, call *tool.Call, in searchInput) (tool.Payload, searchFacts, error) {
		return runSearchText(ctx, call, in, memory)
	})
}

func runSearchText(ctx context.Context, call *tool.Call, in searchInput, memory *search.Memory) (tool.Payload, searchFacts, error) {
	scope, info, err := in.scope(call, memory)
	if err != nil {
		return tool.Payload{}, searchFacts{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return tool.Payload{}, searchFacts{}, scope.Root.NotAFile(info.Mode())
	}
	from, err := parseLinePlace(in.After)
	if err != nil {
		return tool.Payload{}, searchFacts{}, err
	}
	scope.After = from.name
	ctx, cancel := context.WithTimeout(ctx, walkTimeLimit)
	defer cancel()
	page := &hitPage{query: search.Query{
		Text: in.Query, Regex: in.Regex, CaseSensitive: in.CaseSensitive, Context: in.ContextLines,
		AfterLine: from.line, MaxHits: in.MaxResults, MaxBytes: in.Limit(),
	}, written: from, reached: from}
	skipped, err := search.Find(ctx, scope, page.query, page.add)
	if errors.Is(err, context.DeadlineExceeded) && page.reached != from {
		page.more, err = true, nil
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Timeout, "search_too_slow", "The search did not get through one file in %v.", walkTimeLimit).
			WithHint("Put more literal text in the query, or leave large files out with glob or exclude.").WithRetry(false)
	}
	facts := searchFacts{Hits: page.hits, walkFacts: newWalkFacts(scope, skipped), Binary: skipped.Binary}
	if page.hits > 0 {
		// These two are there to explain an empty result.
		facts.Ignored, facts.Binary = 0, 0
	}
	if page.hits == 0 && !page.more && in.After == "" && !in.Regex && looksLikeRegex(in.Query) {
		facts.Hint = "The query was taken literally. Set regex for a pattern."
	}
	if page.more {
		facts.Page = tool.More(walkCursor{After: page.reached.String()})
	}
	return tool.Text(page.out.String()), facts, err
}

// linePlace is a search's cursor: the last line that has been dealt with.
type linePlace struct {
	name string
	line int
}

// wholeFile is a line number beyond the end of any file.
const wholeFile = math.MaxInt

func (p linePlace) String() string {
	return workspace.QuoteName(p.name) + ":" + strconv.Itoa(p.line)
}

func parseLinePlace(cursor string) (linePlace, error) {
	if cursor == "" {
		return linePlace{}, nil
	}
	colon := strings.LastIndexByte(cursor, ':')
	line, err := strconv.Atoi(cursor[colon+1:])
	if colon < 1 || err != nil || line < 0 {
		return linePlace{}, search.ForeignCursor()
	}
	return linePlace{name: workspace.UnquoteName(cursor[:colon]), line: line}, nil
}

// hitPage writes lines as ripgrep does, until it is full.
type hitPage struct {
	query search.Query
	out   strings.Builder
	hits  int
	// lastHit and written are the latest hit and the latest line of any kind,
	// which is at first that of the page before.
	lastHit, written linePlace
	reached          linePlace
	more             bool
}

func (p *hitPage) add(name string, lines []search.Line) error {
	for _, line := range lines {
		place := linePlace{name, line.Number}
		// After the last hit that fits, only its own context still belongs here.
		ownContext := !line.Hit && name == p.lastHit.name && line.Number <= p.lastHit.line+p.query.Context
		text := p.format(name, line)
		if p.out.Len() == 0 && len(text) > p.query.MaxBytes {
			return noRoomForLine(len(text))
		}
		if p.more = p.hits == p.query.MaxHits && !ownContext || p.out.Len()+len(text) > p.query.MaxBytes; p.more {
			p.reached = p.written
			return fs.SkipAll
		}
		p.out.WriteString(text)
		if p.written = place; line.Hit {
			p.hits, p.lastHit = p.hits+1, place
		}
	}
	p.reached = linePlace{name, wholeFile}
	return nil
}

func (p *hitPage) format(name string, line search.Line) string {
	gap, separator := "", "-"
	if p.query.Context > 0 && p.written.name != "" && p.written != (linePlace{name, line.Number - 1}) {
		gap = "--\n"
	}
	if line.Hit {
		separator = ":"
	}
	return gap + workspace.QuoteName(name) + separator + strconv.Itoa(line.Number) + separator + line.Text + "\n"
}

package search

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/wasilibs/go-re2"

	"gangway/internal/fault"
)

const (
	maxQueryBytes = 8 << 10
	// minSelectivity is that of two common letters. Weaker needles are on most lines.
	minSelectivity = 60
	// warmUpBytes is how much text the plain engine gets before RE2 is worth starting.
	warmUpBytes = 64 << 10
	// maxSteps bounds the work between two looks at the deadline, to a few
	// seconds. At worst an engine takes a step for each state at each byte.
	maxSteps = 1 << 27
)

// matcher decides whether a line matches. All workers share one.
type matcher struct {
	// literal is set if the query is plain, case-sensitive text.
	literal []byte
	// fixed is set if the query is no regex, so that a match can be seen in a part of a line.
	fixed  bool
	probes []probe
	demand demand
	// stride is how much text the pattern is sure to get through in maxSteps.
	stride int
	// plain reads any bytes. fast is RE2, which is some ten times quicker but
	// needs valid UTF-8, or nil if it refused the pattern.
	plain      *regexp.Regexp
	fast       func() *re2.Regexp
	plainBytes atomic.Int64
	// wide is set if the pattern means more on lines that are not all ASCII.
	wide *syntax.Prog
}

func newMatcher(q Query) (*matcher, error) {
	switch {
	case q.Text == "":
		return nil, fault.New(fault.InvalidRequest, "empty_query", "The query is empty.").
			WithHint("Send the text to find. list_files finds files by name.")
	case len(q.Text) > maxQueryBytes:
		return nil, fault.New(fault.LimitExceeded, "query_limit", "A query has at most %d bytes.", maxQueryBytes).
			WithHint("Search for a distinctive part of it.")
	case strings.ContainsAny(q.Text, "\r\n"):
		return nil, spansLines()
	}
	if !q.Regex && q.CaseSensitive {
		m := &matcher{literal: []byte(q.Text), fixed: true, probes: probesFor([]needle{{text: q.Text[:min(len(q.Text), maxNeedleBytes)]}})}
		// Other bytes could match a part of a character.
		if utf8.ValidString(q.Text) {
			m.demand.addLiteral([]rune(q.Text))
		}
		return m, nil
	}
	return newRegexMatcher(q)
}

func newRegexMatcher(q Query) (*matcher, error) {
	written, flags := q.Text, syntax.Perl
	if !q.Regex {
		written = regexp.QuoteMeta(written)
	}
	if !q.CaseSensitive {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(written, flags)
	if err != nil {
		return nil, invalidRegex(err)
	}
	if !confineToLine(tree) {
		return nil, spansLines()
	}
	m := &matcher{fixed: !q.Regex}
	pattern := tree.String()
	if m.plain, err = regexp.Compile(pattern); err != nil {
		return nil, invalidRegex(err)
	}
	// Only the wide pattern tells what every match holds: [^\D1-9] is not just a 0.
	wide, differs := widen(written)
	if tree, err = syntax.Parse(wide, flags); err != nil {
		return nil, invalidRegex(err)
	}
	if needles := requiredNeedles(tree); selectivity(needles) >= minSelectivity {
		m.probes = probesFor(needles)
	}
	m.demand.addPattern(tree)
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, invalidRegex(err)
	}
	if m.stride = maxSteps / len(program.Inst); differs {
		m.wide = program
	}
	m.fast = sync.OnceValue(func() *re2.Regexp {
		compiled, _ := re2.Compile(pattern) // Without it, the plain engine does all the work.
		return compiled
	})
	return m, nil
}

func spansLines() error {
	return fault.New(fault.InvalidRequest, "multiline_query", "The query has a line break, and a match lies within one line.").
		WithHint("Search for one of the lines, with context_lines to see the others.")
}

func invalidRegex(err error) error {
	problem := syntax.ErrInternalError
	if parse, ok := errors.AsType[*syntax.Error](err); ok {
		problem = parse.Code
	}
	return fault.New(fault.InvalidRequest, "invalid_regex", "The regular expression is invalid: %s.", problem).
		WithHint("Use RE2 syntax, which has no lookaround or backreferences, or drop regex to search for the text as it is.").WithCause(err)
}

// confineToLine makes a pattern mean the same in a block of lines as in each
// of them alone. It reports false if the pattern spells out a line break.
func confineToLine(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginText:
		re.Op = syntax.OpBeginLine
	case syntax.OpEndText:
		re.Op, re.Flags = syntax.OpEndLine, re.Flags&^syntax.WasDollar
	case syntax.OpAnyChar:
		re.Op = syntax.OpAnyCharNotNL
	case syntax.OpLiteral:
		return !strings.Contains(string(re.Rune), "\n")
	case syntax.OpCharClass:
		var ranges []rune
		for i := 0; i < len(re.Rune); i += 2 {
			low, high := re.Rune[i], re.Rune[i+1]
			if low < '\n' {
				ranges = append(ranges, low, min(high, '\n'-1))
			}
			if high > '\n' {
				ranges = append(ranges, max(low, '\n'+1), high)
			}
		}
		re.Rune = ranges
	default:
	}
	for _, sub := range re.Sub {
		if !confineToLine(sub) {
			return false
		}
	}
	return true
}

// fastFor returns RE2 if it should take this text.
func (m *matcher) fastFor(text []byte) *re2.Regexp {
	if m.plainBytes.Load() < warmUpBytes && m.plainBytes.Add(int64(len(text))) < warmUpBytes || !utf8.Valid(text) {
		return nil
	}
	return m.fast()
}

// rulesOut reports whether it is quick to see that none of the lines matches.
func (m *matcher) rulesOut(lines []byte) bool {
	if len(lines) > m.stride || m.wide != nil && !isASCII(lines) {
		return false
	}
	fast := m.fastFor(lines)
	return fast != nil && !fast.Match(lines)
}

// index returns where the first match in a line starts, or -1.
func (m *matcher) index(ctx context.Context, line []byte) (int, error) {
	switch {
	case m.literal != nil:
		return bytes.Index(line, m.literal), nil
	case len(line) > m.stride:
		at, err := m.indexStream(ctx, bytes.NewReader(line))
		return int(at), err
	case m.wide != nil && !isASCII(line):
		return runAutomaton(m.wide, bytes.NewReader(line)), nil
	}
	if fast := m.fastFor(line); fast != nil {
		return startOf(fast.FindIndex(line)), nil
	}
	return startOf(m.plain.FindIndex(line)), nil
}

// indexStream is index for a line that is too long to hold, or to match without a look at the deadline.
func (m *matcher) indexStream(ctx context.Context, line io.Reader) (int64, error) {
	stream := &watchedReader{ctx: ctx, reader: line}
	runes := bufio.NewReaderSize(stream, min(m.stride, blockBytes))
	var at int
	if m.wide != nil {
		at = runAutomaton(m.wide, runes)
	} else {
		at = startOf(m.plain.FindReaderIndex(runes))
	}
	return int64(at), stream.err
}

func startOf(match []int) int {
	if match == nil {
		return -1
	}
	return match[0]
}

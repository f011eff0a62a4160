package search

import (
	"io"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// In RE2, \w, \d, \s and \b know only ASCII, so \bcafé\b would never match.
// In ripgrep they know Unicode. This file gives them that meaning, on the
// lines where it makes a difference.

// wideClass is what the escape with this letter stands for, as the inside of a class.
func wideClass(letter byte) string {
	switch letter {
	case 'w':
		return `\pL\pM\p{Nd}\p{Nl}\p{Pc}`
	case 'W':
		return `\p{No}\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}\pS\pZ\pC`
	case 'd':
		return `\p{Nd}`
	case 'D':
		return `\P{Nd}`
	case 's':
		return `\s\x85\pZ`
	case 'S':
		return `\x00-\x08\v\x0e-\x1f\x7f-\x84\x86-\x9f\pL\pM\pN\pP\pS\p{Cf}\p{Co}\p{Cn}`
	}
	return ""
}

func isWordRune(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc)
}

// widen rewrites a valid pattern, and reports whether any of the escapes is in it.
func widen(pattern string) (wide string, differs bool) {
	var out strings.Builder
	for inClass := false; pattern != ""; {
		var token string
		switch token, pattern = cutToken(pattern, inClass); {
		case len(token) == 2 && token[0] == '\\' && wideClass(token[1]) != "":
			if token, differs = wideClass(token[1]), true; !inClass {
				token = "[" + token + "]"
			}
		case token == `\b`, token == `\B`:
			differs = true
		case token[0] == '[':
			inClass = true
		case token == "]":
			inClass = false
		}
		out.WriteString(token)
	}
	return out.String(), differs
}

// cutToken keeps together what would otherwise look like an escape or the end of a class.
func cutToken(pattern string, inClass bool) (token, rest string) {
	length := 1
	through := func(closer string, otherwise int) int {
		if at := strings.Index(pattern[2:], closer); at >= 0 {
			return 2 + at + len(closer)
		}
		return otherwise
	}
	switch {
	case strings.HasPrefix(pattern, `\Q`):
		length = through(`\E`, len(pattern))
	case pattern[0] == '\\':
		length = 2
	case inClass && strings.HasPrefix(pattern, "[:"):
		length = through(":]", 1)
	case !inClass && pattern[0] == '[':
		length = len(pattern) - len(strings.TrimPrefix(strings.TrimPrefix(pattern[1:], "^"), "]"))
	}
	return pattern[:length], pattern[length:]
}

func isASCII[Text string | []byte](text Text) bool {
	var all byte
	for i := range len(text) {
		all |= text[i]
	}
	return all < utf8.RuneSelf
}

// automaton runs a compiled pattern on one line, in every state at once. It
// exists because no library lets us say what a word boundary is.
type automaton struct {
	program *syntax.Prog
	// waiting are the states that want the next rune, the earliest start first.
	waiting []thread
	// entered holds, for each state, one more than the place where it was last entered.
	entered []int
	at      int
	context syntax.EmptyOp
}

type thread struct {
	state uint32
	start int
}

// runAutomaton returns where the match that ends first starts, or -1.
func runAutomaton(program *syntax.Prog, line io.RuneReader) int {
	a := automaton{program: program, entered: make([]int, len(program.Inst))}
	var advanced []thread
	for previous := rune(-1); ; {
		r, size, err := line.ReadRune()
		if err != nil {
			r = -1
		}
		a.waiting, a.context = a.waiting[:0], syntax.EmptyOpContext(asASCII(previous), asASCII(r))
		for _, t := range append(advanced, thread{uint32(program.Start), a.at}) {
			if a.enter(t) {
				return t.start
			}
		}
		if err != nil {
			return -1
		}
		advanced = advanced[:0]
		for _, t := range a.waiting {
			if inst := &program.Inst[t.state]; inst.MatchRune(r) {
				advanced = append(advanced, thread{inst.Out, t.start})
			}
		}
		previous, a.at = r, a.at+size
	}
}

// asASCII gives a rune that RE2 takes for a word character exactly if r is one.
func asASCII(r rune) rune {
	if r >= utf8.RuneSelf && isWordRune(r) {
		return 'a'
	}
	return r
}

// enter follows the steps that take no rune, and reports whether they end in a match.
func (a *automaton) enter(t thread) bool {
	for ; a.entered[t.state] <= a.at; t.state = a.program.Inst[t.state].Out {
		a.entered[t.state] = a.at + 1
		switch inst := &a.program.Inst[t.state]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstFail:
			return false
		case syntax.InstAlt, syntax.InstAltMatch:
			if a.enter(thread{inst.Arg, t.start}) {
				return true
			}
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^a.context != 0 {
				return false
			}
		case syntax.InstCapture, syntax.InstNop:
		default:
			a.waiting = append(a.waiting, t)
			return false
		}
	}
	return false
}

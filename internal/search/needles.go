package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNeedleBytes = 48
	maxNeedles     = 12
	// After denseMisses within denseBytes, a probe leaves the next detourBytes to its others.
	denseMisses, denseBytes, detourBytes = 32, 512, 8 << 10
	// commonBytes runs from the most frequent byte in source code to the less frequent.
	commonBytes = " et\tarnsio0c,l.dpu()f/mx1g_\"h=2bvy{}:ASTERI3C4-O6N8PDwkLMF5*V97B[]UG;<>'WXH\\&zY+K!#q$|jZ%Q`J"
)

// needle is text that a matching line contains. A folded one is in lower case,
// and stands for either case of its ASCII letters.
type needle struct {
	text   string
	folded bool
}

// requiredNeedles returns needles of which every match contains at least one,
// or nil if there are none worth looking for.
func requiredNeedles(re *syntax.Regexp) []needle {
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedles(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return requiredNeedles(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return requiredNeedles(re.Sub[0])
		}
	case syntax.OpConcat:
		var best []needle
		for _, sub := range re.Sub {
			if needles := requiredNeedles(sub); selectivity(needles) > selectivity(best) {
				best = needles
			}
		}
		return best
	case syntax.OpAlternate:
		var all []needle
		for _, sub := range re.Sub {
			needles := requiredNeedles(sub)
			if all = appendNew(all, needles...); needles == nil || len(all) > maxNeedles {
				return nil
			}
		}
		return all
	default:
	}
	return nil
}

func appendNew(needles []needle, more ...needle) []needle {
	for _, n := range more {
		if !slices.Contains(needles, n) {
			needles = append(needles, n)
		}
	}
	return needles
}

// literalNeedles takes the longest run of a literal that bytes can stand for.
func literalNeedles(literal []rune, folded bool) []needle {
	text := ""
	for run := range strings.FieldsFuncSeq(string(literal), func(r rune) bool {
		// U+FFFD also matches any byte that is not UTF-8.
		return r == utf8.RuneError || folded && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}) {
		if len(run) > len(text) {
			text = run
		}
	}
	if text == "" {
		return nil
	}
	if folded {
		text = strings.Map(lowerASCII, text)
	}
	needles := []needle{{text[:min(len(text), maxNeedleBytes)], folded}}
	// The two ASCII letters that have a third case: the Kelvin sign and the long s.
	if folded && strings.Contains(needles[0].text, "k") {
		needles = append(needles, needle{text: "\u212a"})
	}
	if folded && strings.Contains(needles[0].text, "s") {
		needles = append(needles, needle{text: "\u017f"})
	}
	return needles
}

// lowerASCII leaves İ alone, which unicode.ToLower makes an i, though neither matches the other.
func lowerASCII(r rune) rune {
	if r >= utf8.RuneSelf {
		return r
	}
	return unicode.ToLower(r)
}

func rarity(b byte) int {
	if rank := strings.IndexByte(commonBytes, b); rank >= 0 {
		return rank
	}
	return len(commonBytes)
}

// selectivity is higher for needles that fewer lines are likely to contain.
func selectivity(needles []needle) int {
	weakest := 0
	for i, n := range needles {
		score := 0
		for _, b := range []byte(n.text) {
			score += 20 + rarity(b)
		}
		if i == 0 || score < weakest {
			weakest = score
		}
	}
	return weakest
}

// probe finds a needle by its rarest byte, which the vectorised bytes.IndexByte
// finds much faster than anything finds the whole.
type probe struct {
	needle
	rare   byte
	rareAt int
	// others find the needle by its next rarest byte, in text where the first is
	// not rare at all, as x is not in a table of hexadecimal numbers.
	others []probe
}

func probesFor(needles []needle) []probe {
	var probes []probe
	for _, n := range needles {
		first := n.probesAt(n.rarest(-1))
		others := n.probesAt(n.rarest(int(first[0].rare)))
		for _, p := range first {
			if others[0].rare != first[0].rare {
				p.others = others
			}
			probes = append(probes, p)
		}
	}
	return probes
}

// rarest is the place of the rarest byte, passing over one value if it can.
func (n needle) rarest(except int) (at int) {
	for i, b := range []byte(n.text) {
		if int(b) != except && (int(n.text[at]) == except || rarity(b) >= rarity(n.text[at])) {
			at = i
		}
	}
	return at
}

// probesAt has one probe for each case of the byte.
func (n needle) probesAt(at int) []probe {
	b := n.text[at]
	probes := []probe{{needle: n, rare: b, rareAt: at}}
	if n.folded && 'a' <= b && b <= 'z' {
		probes = append(probes, probe{needle: n, rare: b - ('a' - 'A'), rareAt: at})
	}
	return probes
}

// index returns where the needle next starts, or len(text).
func (p *probe) index(text []byte, from int) int {
	since, misses := from, 0
	for last := len(text) - len(p.text); from <= last; from++ {
		skip := bytes.IndexByte(text[from+p.rareAt:last+p.rareAt+1], p.rare)
		if skip < 0 {
			break
		}
		if from += skip; p.equals(text[from : from+len(p.text)]) {
			return from
		}
		if misses++; misses < denseMisses || p.others == nil {
			continue
		}
		if from-since < denseBytes {
			end := min(from+detourBytes, last)
			if at := firstOf(p.others, text[:end+len(p.text)], from); at <= end {
				return at
			}
			from = end
		}
		since, misses = from, 0
	}
	return len(text)
}

func firstOf(probes []probe, text []byte, from int) int {
	first := len(text)
	for i := range probes {
		first = min(first, probes[i].index(text, from))
	}
	return first
}

func (n *needle) equals(text []byte) bool {
	if !n.folded {
		return string(text) == n.text
	}
	for i, b := range text {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		if b != n.text[i] {
			return false
		}
	}
	return true
}

// sieve finds the needles in one text. It remembers where each is next, so
// that no byte is searched twice for the same one.
type sieve struct {
	probes []probe
	text   []byte
	next   []int
}

func (s *sieve) reset(text []byte) {
	s.text, s.next = text, s.next[:0]
	for range s.probes {
		s.next = append(s.next, -1)
	}
}

// index returns where any needle next starts, or len(text).
func (s *sieve) index(from int) int {
	for i := range s.probes {
		if s.next[i] < from {
			s.next[i] = s.probes[i].index(s.text, from)
		}
	}
	return slices.Min(s.next)
}

package search

import (
	"context"
	"errors"
	"io"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"gangway/internal/charset"
)

const (
	trigramBits = 22
	// textPerFilterByte bounds a filter by the size of its file.
	textPerFilterByte = 10
	runeBits          = 21
)

// trigram is a hash of three characters in a row, whatever their case.
type trigram uint32

// window holds the latest three characters.
type window uint64

func (w window) shift(folded rune) window {
	return (w<<runeBits | window(folded)) & (1<<(3*runeBits) - 1)
}

func (w window) trigram() trigram { return trigram(w * 0x9e3779b97f4a7c15 >> (64 - trigramBits)) }

// foldCase gives the same rune for all that a case-blind match takes as equal.
func foldCase(r rune) rune {
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}

// filter is a Bloom filter of a text's trigrams. It may claim one that the text
// lacks, and never denies one that it has.
type filter []byte

func (f filter) places(t trigram) (first, second uint64) {
	bits := uint64(len(f)) * 8
	return uint64(t) * bits >> trigramBits, uint64(t*0x85ebca6b) * bits >> 32
}

func (f filter) add(t trigram) {
	first, second := f.places(t)
	f[first/8] |= 1 << (first % 8)
	f[second/8] |= 1 << (second % 8)
}

func (f filter) has(t trigram) bool {
	first, second := f.places(t)
	return f[first/8]&(1<<(first%8)) != 0 && f[second/8]&(1<<(second%8)) != 0
}

// filterMaker makes the filters of one file after another.
type filterMaker struct {
	buffer [headBytes]byte
	// seen has a bit for each trigram in found.
	seen  [1 << trigramBits / 64]uint64
	found []trigram
}

// filterOf reads a file of the given size as a search does, and so may fail with errBinary.
func (m *filterMaker) filterOf(ctx context.Context, file io.ReaderAt, size int64) (filter, error) {
	for _, t := range m.found {
		m.seen[t/64] = 0
	}
	m.found = m.found[:0]
	text, filled, err := readHead(file, m.buffer[:])
	var latest window
	for offset := int64(0); err == nil; {
		// A character that the buffer cuts is left for the next read.
		whole := charset.RuneStart(m.buffer[:filled], filled-1)
		latest, offset = m.take(latest, m.buffer[:whole]), offset+int64(whole)
		kept := copy(m.buffer[:], m.buffer[whole:filled])
		if err = ctx.Err(); err == nil {
			filled, err = text.ReadAt(m.buffer[kept:], offset+int64(kept))
			filled += kept
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	m.take(latest, m.buffer[:filled])
	// What the allocator rounds up to is paid for anyway.
	f := slices.Grow(filter(nil), 1+min(len(m.found), int(size/textPerFilterByte)))
	f = f[:cap(f)]
	for _, t := range m.found {
		f.add(t)
	}
	return f, nil
}

func (m *filterMaker) take(latest window, text []byte) window {
	for at := 0; at < len(text); at++ {
		r := rune(text[at])
		if r >= utf8.RuneSelf {
			wide, size := utf8.DecodeRune(text[at:])
			r, at = foldCase(wide), at+size-1
		} else {
			r = rune(upperASCII[r])
		}
		latest = latest.shift(r)
		if t := latest.trigram(); m.seen[t/64]&(1<<(t%64)) == 0 {
			m.seen[t/64] |= 1 << (t % 64)
			m.found = append(m.found, t)
		}
	}
	return latest
}

// upperASCII is foldCase for ASCII, without a branch that the processor would guess wrong.
const upperASCII = "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f" +
	" !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`ABCDEFGHIJKLMNOPQRSTUVWXYZ{|}~\x7f"

// demand is what a text must hold for a query to match in it: all the trigrams,
// and one way of each choice. The zero value asks for nothing.
type demand struct {
	trigrams []trigram
	choices  [][]demand
}

func (d *demand) addLiteral(literal []rune) {
	var latest window
	for i, r := range literal {
		if latest = latest.shift(foldCase(r)); i >= 2 {
			d.trigrams = append(d.trigrams, latest.trigram())
		}
	}
}

func (d *demand) addPattern(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		d.addLiteral(re.Rune)
	case syntax.OpRepeat:
		if re.Min > 0 {
			d.addPattern(re.Sub[0])
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			d.addPattern(sub)
		}
	case syntax.OpAlternate:
		ways := make([]demand, len(re.Sub))
		for i, sub := range re.Sub {
			ways[i].addPattern(sub)
		}
		d.choices = append(d.choices, ways)
	default:
	}
}

func (f filter) meets(d demand) bool {
	for _, t := range d.trigrams {
		if !f.has(t) {
			return false
		}
	}
	for _, ways := range d.choices {
		if !slices.ContainsFunc(ways, f.meets) {
			return false
		}
	}
	return true
}

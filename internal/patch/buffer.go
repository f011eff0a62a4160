package patch

import (
	"iter"
	"strings"

	"gangway/internal/charset"
)

const (
	blockBytes = 32 << 10
	// A block is summarised by the runs of gramBytes bytes that it holds, once
	// it has been searched so often that the summary is likely to pay.
	gramBytes         = 6
	gramBits          = 17
	scansBeforeFilter = 8
)

// buffer holds text in blocks, so that one of many edits neither copies nor
// reads the whole of a large file.
type buffer struct {
	blocks []block
	// size is in raw bytes, and scanned counts the work done so far.
	size    int
	scanned int64
	// ending is the file's first line ending.
	ending string
}

type block struct {
	raw, shown string
	scans      int
	grams      *[1 << gramBits / 64]uint64
}

func newBlock(raw string) block { return block{raw: raw, shown: shown(raw)} }

// newBuffer makes blocks no shorter than the longest needle, which keeps the
// search of their seams linear.
func newBuffer(text string, longestNeedle int) *buffer {
	size := max(blockBytes, longestNeedle)
	b := &buffer{size: len(text), ending: firstEnding(text, "\n")}
	for text != "" {
		end := len(text)
		if end > size {
			// Cutting after a line, or else between characters, splits no CRLF.
			if end = charset.LineStart(text, size); end == 0 {
				end = charset.RuneStart(text, size-1)
			}
		}
		b.blocks = append(b.blocks, newBlock(text[:end]))
		text = text[end:]
	}
	return b
}

func (b *buffer) String() string {
	var out strings.Builder
	out.Grow(b.size)
	for i := range b.blocks {
		out.WriteString(b.blocks[i].raw)
	}
	return out.String()
}

// needle is shown text to search for.
type needle struct {
	text  string
	grams []uint32
}

func newNeedle(text string) *needle {
	n := &needle{text: text}
	for gram := range grams(text) {
		n.grams = append(n.grams, gram)
	}
	return n
}

func grams(text string) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		const golden = 0x9E3779B97F4A7C15
		var window uint64
		for i := range len(text) {
			window = (window<<8 | uint64(text[i])) & (1<<(8*gramBytes) - 1)
			if i >= gramBytes-1 && !yield(uint32(window*golden>>(64-gramBits))) {
				return
			}
		}
	}
}

// mayHold is false only if the block holds no whole match.
func (k *block) mayHold(n *needle) bool {
	if len(n.text) > len(k.shown) {
		return false
	}
	if k.grams == nil {
		if k.scans++; k.scans <= scansBeforeFilter {
			return true
		}
		k.grams = new([1 << gramBits / 64]uint64)
		for gram := range grams(k.shown) {
			k.grams[gram/64] |= 1 << (gram % 64)
		}
	}
	for i, gram := range n.grams {
		if k.grams[gram/64]&(1<<(gram%64)) == 0 {
			// What rules out one block is likely to rule out the next.
			n.grams[0], n.grams[i] = gram, n.grams[0]
			return false
		}
	}
	return true
}

// matches yields the offsets of the matches that start in block i. The next
// one is looked for step bytes on.
func (b *buffer) matches(i int, n *needle, step int) iter.Seq[int] {
	return func(yield func(int) bool) {
		text, from := b.blocks[i].shown, 0
		search := func(window string, offset int) bool {
			b.scanned += int64(len(window))
			for from = max(from, offset); from < len(text); from += step {
				at := strings.Index(window[from-offset:], n.text)
				if at < 0 {
					break
				}
				if from += at; !yield(from) {
					return false
				}
			}
			return true
		}
		if b.blocks[i].mayHold(n) && !search(text, 0) {
			return
		}
		seam := max(0, len(text)-len(n.text)+1)
		search(b.read(i, seam, len(text)-seam+len(n.text)-1), seam)
	}
}

// read returns up to length shown bytes, from an offset in block i.
func (b *buffer) read(i, offset, length int) string {
	var out strings.Builder
	out.Grow(length)
	for ; i < len(b.blocks) && out.Len() < length; i, offset = i+1, 0 {
		part := b.blocks[i].shown[offset:]
		out.WriteString(part[:min(len(part), length-out.Len())])
	}
	return out.String()
}

// extend moves text from the blocks after i into it, until it shows length bytes.
func (b *buffer) extend(i, length int) {
	missing := length - len(b.blocks[i].shown)
	if missing <= 0 {
		return
	}
	raws, showns := []string{b.blocks[i].raw}, []string{b.blocks[i].shown}
	for j := i + 1; missing > 0; j++ {
		next := &b.blocks[j]
		take := min(missing, len(next.shown))
		cut := rawLength(next.raw, take)
		raws, showns = append(raws, next.raw[:cut]), append(showns, next.shown[:take])
		next.raw, next.shown, missing = next.raw[cut:], next.shown[take:], missing-take
	}
	b.blocks[i] = block{raw: strings.Join(raws, ""), shown: strings.Join(showns, "")}
}

// place is an offset in a block's shown text.
type place struct{ block, offset int }

// find returns the first few matches, those that overlap included.
func (b *buffer) find(n *needle) []place {
	var found []place
	for i := range b.blocks {
		for offset := range b.matches(i, n, 1) {
			if found = append(found, place{i, offset}); len(found) > maxCandidates {
				return found
			}
		}
	}
	return found
}

// lineNumbers takes places in order.
func (b *buffer) lineNumbers(places []place) []int {
	lines := make([]int, len(places))
	line, counted := 1, 0
	for i, p := range places {
		for ; counted < p.block; counted++ {
			line += strings.Count(b.blocks[counted].shown, "\n")
		}
		lines[i] = line + strings.Count(b.blocks[p.block].shown[:p.offset], "\n")
	}
	return lines
}

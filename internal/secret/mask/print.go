package mask

import (
	"math/rand/v2"
	"strings"
)

const maxPrints = 64

// Print finds a value in a text without holding it: a length, and 32 bits of a rolling hash.
type Print struct {
	Size int    `json:"size"`
	Base uint32 `json:"base"`
	Sum  uint32 `json:"sum"`
}

// Prints returns one for each line of some secrets that is long enough to tell from ordinary text.
func Prints(secrets []Secret) (prints []Print) {
	for _, secret := range secrets {
		for line := range strings.Lines(string(secret.Value)) {
			if line = strings.TrimSpace(line); len(line) < ShortestGuess || len(prints) == maxPrints {
				continue
			}
			p := Print{Size: len(line), Base: rand.Uint32()<<3 | 5} // The powers of such a base take longest to repeat.
			for i := range len(line) {
				p.Sum = p.Sum*p.Base + uint32(line[i])
			}
			prints = append(prints, p)
		}
	}
	return prints
}

// ByPrints masks every stretch of a text that has one of the prints.
func ByPrints(text string, prints []Print) string {
	if len(prints) == 0 {
		return text
	}
	covered := make([]bool, len(text))
	for _, p := range prints {
		p.mark(text, covered)
	}
	var masked strings.Builder
	for i := range len(text) {
		if !covered[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !covered[i-1] {
			masked.WriteString(Masked)
		}
	}
	return masked.String()
}

func (p Print) mark(text string, covered []bool) {
	sum, leaving, marked := uint32(0), uint32(1), 0
	for end := 1; end <= len(text) && p.Size > 0; end++ {
		sum = sum*p.Base + uint32(text[end-1])
		if end <= p.Size {
			leaving *= p.Base
		} else {
			sum -= leaving * uint32(text[end-1-p.Size])
		}
		if end >= p.Size && sum == p.Sum {
			for marked = max(marked, end-p.Size); marked < end; marked++ {
				covered[marked] = true
			}
		}
	}
}

// Shaped returns the values that [Shapes] would mask, so that they can be found where nothing marks them.
func Shaped(text string) (secrets []Secret) {
	lower := strings.ToLower(text)
	for _, s := range shapes() {
		if !holdsAny(lower, s.signs) {
			continue
		}
		for _, at := range s.pattern().FindAllStringSubmatchIndex(text, maxPrints) {
			words := strings.Fields(strings.Trim(text[at[3]:at[1]], `\"'@`))
			secrets = append(secrets, Secret{Value: []byte(strings.Join(words, "\n"))})
		}
	}
	return secrets
}

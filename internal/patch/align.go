package patch

import (
	"iter"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"gangway/internal/charset"
)

const (
	// resyncLines equal lines in a row end a difference.
	resyncLines = 3
	// longestDifference is how many lines are searched for that end.
	longestDifference = 1 << 17
)

// difference says that before[start:end] became after[newStart:newEnd].
type difference struct{ start, end, newStart, newEnd int }

// differences yields the runs of lines that differ. The library's algorithm
// needs every line in memory and gives up after about 100 differences, so it
// is handed one changed region at a time.
func differences(before, after string) iter.Seq[difference] {
	return func(yield func(difference) bool) {
		tail := before[len(before)-charset.CommonSuffix(before, after):]
		shared := len(tail) - len(firstLine(tail))
		before, after := before[:len(before)-shared], after[:len(after)-shared]
		for a, b := 0, 0; before[a:] != after[b:]; {
			same := charset.LineStart(before[a:], charset.CommonPrefix(before[a:], after[b:]))
			a, b = a+same, b+same
			removed, added, found := resync(before[a:], after[b:])
			if !found {
				yield(difference{a, len(before), b, len(after)})
				return
			}
			oldLines, oldStarts := splitLines(before[a:a+removed], a)
			newLines, newStarts := splitLines(after[b:b+added], b)
			for _, d := range lcs.DiffLines(oldLines, newLines) {
				if !yield(difference{oldStarts[d.Start], oldStarts[d.End], newStarts[d.ReplStart], newStarts[d.ReplEnd]}) {
					return
				}
			}
			a, b = a+removed, b+added
		}
	}
}

// resync finds the nearest offsets from which two texts agree again.
func resync(before, after string) (removed, added int, found bool) {
	seenBefore, seenAfter := map[string]int{}, map[string]int{}
	a, b := 0, 0
	for range longestDifference {
		oldRun, newRun := firstLines(before[a:], resyncLines), firstLines(after[b:], resyncLines)
		if oldRun == newRun {
			return a, b, true
		}
		if at, seen := seenAfter[oldRun]; seen {
			return a, at, true
		}
		if at, seen := seenBefore[newRun]; seen {
			return at, b, true
		}
		seenBefore[oldRun], seenAfter[newRun] = a, b
		a, b = a+len(firstLine(oldRun)), b+len(firstLine(newRun))
	}
	return 0, 0, false
}

func firstLines(text string, count int) string {
	end := 0
	for range count {
		end += len(firstLine(text[end:]))
	}
	return text[:end]
}

// splitLines also returns where each line starts, and where the last one ends.
func splitLines(text string, offset int) (lines []string, starts []int) {
	lines = slices.Collect(strings.Lines(text))
	starts = append(make([]int, 0, len(lines)+1), offset)
	for _, line := range lines {
		offset += len(line)
		starts = append(starts, offset)
	}
	return lines, starts
}

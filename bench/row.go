//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The peers and the units.
const (
	serverFilesystem = "server-filesystem"
	desktopCommander = "Desktop Commander"
	ripgrep          = "ripgrep"
	ms               = "ms"
	mib              = "MiB"
)

// sample is one measurement, with the CPU milliseconds that went into it.
type sample struct{ value, cpu float64 }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// row is one line of the table.
type row struct {
	work, peer, unit string
	// limit bounds the ratio of the medians, or, with no peer, our median. Zero is no limit.
	limit        float64
	ours, theirs []sample
}

// trial takes one sample, and fails if the answer was wrong.
type trial func() (sample, error)

// compare runs the trials in turn, so that a change in the machine's load hits
// both. A first round warms the caches and is dropped.
func (r *row) compare(rounds int, ours, theirs trial) error {
	for round := range rounds + 1 {
		their, err := theirs()
		if err != nil {
			return fmt.Errorf("%s: %s: %w", r.work, r.peer, err)
		}
		our, err := ours()
		if err != nil {
			return fmt.Errorf("%s: %w", r.work, err)
		}
		if round > 0 {
			r.ours, r.theirs = append(r.ours, our), append(r.theirs, their)
		}
	}
	return nil
}

func quartile(samples []sample, which int) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = s.value
	}
	slices.Sort(values)
	return values[len(values)*which/4]
}

func median(samples []sample) float64 { return quartile(samples, 2) }

func totalCPU(samples []sample) (total float64) {
	for _, s := range samples {
		total += s.cpu
	}
	return total
}

func (r row) missed() bool {
	figure := median(r.ours)
	if r.peer != "" {
		figure /= median(r.theirs)
	}
	return r.limit > 0 && figure > r.limit
}

func (r row) cells() []string {
	theirs, ratio, cpuRatio, limit, limitUnit := "", "", "", "", r.unit
	if r.peer != "" {
		theirs, ratio, limitUnit = r.figure(r.theirs), rounded(median(r.ours)/median(r.theirs), 2)+" ×", "×"
	}
	if totalCPU(r.theirs) > 0 {
		cpuRatio = rounded(totalCPU(r.ours)/totalCPU(r.theirs), 2) + " ×"
	}
	if r.missed() {
		limit = fmt.Sprintf("%g %s, **missed**", r.limit, limitUnit)
	} else if r.limit > 0 {
		limit = fmt.Sprintf("%g %s, met", r.limit, limitUnit)
	}
	return []string{r.work, r.figure(r.ours), r.peer, theirs, ratio, cpuRatio, limit}
}

// figure is the median, with the middle half of the samples.
func (r row) figure(samples []sample) string {
	if len(samples) == 1 {
		return rounded(samples[0].value, 3) + " " + r.unit
	}
	return fmt.Sprintf("%s %s (%s–%s)", rounded(median(samples), 3), r.unit, rounded(quartile(samples, 1), 3), rounded(quartile(samples, 3), 3))
}

// rounded keeps some significant digits, and uses no exponent.
func rounded(value float64, digits int) string {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64) // It was just formatted.
	return strconv.FormatFloat(short, 'f', -1, 64)
}

func printTable(w io.Writer, rows []row) {
	fmt.Fprintln(w, "| Work | Gangway | Peer | Its figure | Ratio | CPU ratio | Limit |\n|---|--:|---|--:|--:|--:|---|")
	for _, r := range rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(r.cells(), " | "))
	}
}

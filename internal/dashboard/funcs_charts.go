package dashboard

import (
	"fmt"
	"time"

	"gangway/internal/dashboard/view"
)

// Charts are SVG with lengths in percent: they fit any width without stretching text, and need no inline style.

// percent is an SVG length.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

func share(part, whole int) percent {
	return 100 * percent(part) / percent(max(whole, part, 1))
}

// columnChart is calls over time.
type columnChart struct {
	Columns []column
	// Top is the count at the upper edge, and Middle half of it.
	Top, Middle   int
	Calls, Failed int
	// Whole is the time that it covers.
	Whole, Half time.Duration
}

// column stands on the axis, with its failed part at the bottom.
type column struct {
	view.Bucket
	X, Width, Y, Height, FailedY, FailedHeight percent
}

func activityChart(buckets []view.Bucket, step time.Duration) (chart columnChart) {
	// lowest keeps one call among thousands in sight.
	const lowest, filled = 1.5, 0.72
	if len(buckets) == 0 {
		return chart
	}
	most := 0
	for _, b := range buckets {
		most, chart.Calls, chart.Failed = max(most, b.Calls), chart.Calls+b.Calls, chart.Failed+b.Failed
	}
	chart.Middle = roundUp((most + 1) / 2)
	chart.Whole = step * time.Duration(len(buckets))
	chart.Top, chart.Half = 2*chart.Middle, chart.Whole/2
	slot := share(1, len(buckets))
	for i, b := range buckets {
		if b.Calls == 0 {
			continue
		}
		c := column{Bucket: b, X: slot * (percent(i) + (1-filled)/2), Width: slot * filled, Height: max(share(b.Calls, chart.Top), lowest)}
		if b.Failed > 0 {
			c.FailedHeight = max(share(b.Failed, chart.Top), lowest)
		}
		c.Y, c.FailedY = 100-c.Height, 100-c.FailedHeight
		chart.Columns = append(chart.Columns, c)
	}
	return chart
}

// roundUp gives the first number from n on that reads well on an axis.
func roundUp(n int) int {
	for power := 1; ; power *= 10 {
		for _, tenths := range []int{10, 15, 20, 30, 40, 50, 75} {
			if round := tenths * power / 10; round >= n {
				return round
			}
		}
	}
}

// barChart compares counts with the largest of them.
type barChart struct {
	Title string
	Bars  []bar
}

type bar struct {
	Name  string
	Count int
	Width percent
}

func ranking(title string, counts []view.Count) barChart {
	chart, most := barChart{Title: title}, 0
	for _, c := range counts {
		most = max(most, c.Count)
	}
	for _, c := range counts {
		chart.Bars = append(chart.Bars, bar{c.Name, c.Count, share(c.Count, most)})
	}
	return chart
}

// segment is one part of a stacked bar.
type segment struct {
	bar
	X percent
}

func outcomes(h view.Health) (segments []segment) {
	before := 0
	for _, b := range []bar{{Name: "succeeded", Count: h.Succeeded}, {Name: "failed", Count: h.Failed}, {Name: "cancelled", Count: h.Cancelled}, {Name: "running", Count: h.Running}} {
		b.Width = share(b.Count, h.Total)
		segments, before = append(segments, segment{b, share(before, h.Total)}), before+b.Count
	}
	return segments
}

// toolShare measures a count against the most used tool, which is the first.
func toolShare(count int, tools []view.ToolUse) percent { return share(count, tools[0].Calls) }

// ticks label the quarters of a timeline.
func ticks(whole time.Duration) []string {
	return []string{"0", duration(whole / 4), duration(whole / 2), duration(whole / 4 * 3)}
}

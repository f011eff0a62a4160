package dashboard

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"gangway/internal/dashboard/view"
)

// templateFuncs are what templates may call. All return text or plain data, so nothing escapes html/template's quoting.
func templateFuncs(commandFlags string) template.FuncMap {
	return template.FuncMap{
		"words": words, "number": grouped, "plural": plural, "size": size, "duration": duration,
		"ago": stampAs("ago"), "clock": stampAs("clock"), "elapsed": stampAs("elapsed"), "date": stampAs("date"),
		"activity": activityChart, "ranking": ranking, "toolShare": toolShare, "outcomes": outcomes, "ticks": ticks,
		"indent": func(depth int) int { return min(depth, deepestIndent) },
		"here":   func(command string) string { return command + commandFlags },
		"hint":   func(title, text, command string) hint { return hint{title, text, command} },
		"pager": func(newest, older view.Href) []view.Link {
			return present(view.Link{Text: "← Newest", Href: newest}, view.Link{Text: "Older →", Href: older})
		},
		"window": func(earlier, later, latest view.Href) []view.Link {
			return present(view.Link{Text: "↑ Earlier", Href: earlier}, view.Link{Text: "↓ Later", Href: later}, view.Link{Text: "Follow the end", Href: latest})
		},
		"shortID": func(id string) string { return fmt.Sprintf("%.8s", id) },
	}
}

// deepestIndent is the last depth that the style sheet knows.
const deepestIndent = 5

// hint is what stands where there is nothing to show.
type hint struct{ Title, Text, Command string }

// present keeps the links that lead somewhere.
func present(links ...view.Link) (kept []view.Link) {
	for _, link := range links {
		if link.Href != "" {
			kept = append(kept, link)
		}
	}
	return kept
}

// stamp is a moment, and the way in which times.js words it. A page holds only absolute times, so that it changes only with the facts.
type stamp struct {
	time.Time
	Show string
}

func stampAs(show string) func(time.Time) stamp {
	return func(t time.Time) stamp { return stamp{t.UTC(), show} }
}

func words(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") }

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return plural(int(bytes), "byte")
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// duration keeps two units at most, and is a dash for none.
func duration(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		if d%large < small {
			return fmt.Sprintf("%d %s", d/large, largeName)
		}
		return fmt.Sprintf("%d %s %d %s", d/large, largeName, d%large/small, smallName)
	}
	switch {
	case d <= 0:
		return "–"
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%g s", float64(d.Milliseconds()/100)/10)
	case d < time.Hour:
		return pair(time.Minute, "min", time.Second, "s")
	case d < day:
		return pair(time.Hour, "h", time.Minute, "min")
	}
	return pair(day, "d", time.Hour, "h")
}

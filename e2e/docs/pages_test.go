// Package docs holds the manual to the built binary: its links, its commands and its generated pages.
package docs

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// page is a Markdown file, named from the top of the checkout.
type page struct {
	name string
	// prose is the text outside the blocks.
	prose  string
	blocks []block
}

// block is fenced code, with the heading above it.
type block struct{ language, heading, text string }

func readPage(t *testing.T, name string) page {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(harness.Root(), filepath.FromSlash(name)))
	harness.Check(t, err)
	p, heading := page{name: name}, ""
	var prose strings.Builder
	var open *block
	for line := range strings.Lines(strings.ReplaceAll(string(content), "\r\n", "\n")) {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &block{language: language, heading: heading}
		case fence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			if prose.WriteString(line); strings.HasPrefix(line, "#") {
				heading = strings.TrimSpace(strings.TrimLeft(line, "#"))
			}
		}
	}
	p.prose = prose.String()
	return p
}

func manual(t *testing.T) (pages []page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		names, err := fs.Glob(os.DirFS(harness.Root()), pattern)
		harness.Check(t, err)
		for _, name := range names {
			pages = append(pages, readPage(t, name))
		}
	}
	return pages
}

var (
	linkPattern    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codePattern    = regexp.MustCompile("`([^`]+)`")
	headingPattern = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors   = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func (p page) hasAnchor(anchor string) bool {
	for _, heading := range headingPattern.FindAllStringSubmatch(p.prose, -1) {
		if strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhereAndTheReadmeListsEveryPage(t *testing.T) {
	pages, listed := manual(t), map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, link := range linkPattern.FindAllStringSubmatch(codePattern.ReplaceAllString(p.prose, ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
			}
			listed[target] = listed[target] || p.name == "README.md"
			if _, err := os.Stat(filepath.Join(harness.Root(), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link[1])
			} else if anchor != "" && !readPage(t, target).hasAnchor(anchor) {
				t.Errorf("%s links to %s, which has no such heading", p.name, link[1])
			}
		}
	}
	for _, p := range pages {
		if !listed[p.name] {
			t.Errorf("the README does not link to %s", p.name)
		}
	}
}

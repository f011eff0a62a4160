package dashboard

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gangway/internal/dashboard/view"
)

func TestGitsDiffIsRead(t *testing.T) {
	var b diffBuilder
	b.addGit(`diff --git a/a b/c b/a b/c
--- a/a b/c	
+++ b/a b/c	
@@ -7,2 +9,2 @@ func f()
 same
--- gone
+++ come
\ No newline at end of file
diff --git a/old "b/new\tnäme"
rename from old
rename to "new\tnäme"
diff --git "a/q\"" "b/q\""
new file mode 100644
Binary files /dev/null and "b/q\"" differ
diff --git a/cut b/cut
@@ -1 +1 @@
+half a secr`)
	want := []view.FileDiff{
		{Path: "a b/c", Action: "edit", Added: 1, Removed: 1, Lines: []view.Line{
			{Kind: view.Hunk, Text: "@@ -7,2 +9,2 @@ func f()"}, {Kind: view.Context, Old: 7, New: 9, Text: "same"},
			{Kind: view.Removed, Old: 8, Text: "-- gone"}, {Kind: view.Added, New: 10, Text: "++ come"}, {Kind: view.Hunk, Text: "No newline at end of file"},
		}},
		{Path: "new\tnäme", From: "old", Action: "move"},
		{Path: `q"`, Action: "create", Note: binaryNote},
		{Path: "cut", Action: "edit", Lines: []view.Line{{Kind: view.Hunk, Text: "@@ -1 +1 @@"}}},
	}
	if !reflect.DeepEqual(b.Files, want) || !b.cut {
		t.Errorf("cut %v\n got %+v\nwant %+v", b.cut, b.Files, want)
	}
}

func TestADiffTurnsTheOldLinesIntoTheNew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	line := func() string {
		return []string{"", "a", "ab", "@@ x", "-- y", fmt.Sprint(random.IntN(50))}[random.IntN(6)]
	}
	text := func(lines []string) []byte { return []byte(strings.Join(append(slices.Clone(lines), ""), "\n")) }
	for range 3000 {
		before := make([]string, random.IntN(40))
		for i := range before {
			before[i] = line()
		}
		after := slices.Clone(before)
		for range random.IntN(4) {
			at := random.IntN(len(after) + 1)
			after = slices.Replace(after, at, min(len(after), at+random.IntN(3)), []string{line(), line()}[:random.IntN(3)]...)
		}
		var b diffBuilder
		b.begin(view.FileDiff{})
		b.addFile(text(before), text(after))
		var rebuilt []string
		taken := 0
		for _, l := range b.file().Lines {
			for l.Kind != view.Hunk && taken < len(before) && (taken < l.Old-1 || l.Old == 0 && len(rebuilt) < l.New-1) {
				rebuilt, taken = append(rebuilt, before[taken]), taken+1
			}
			if l.Old > 0 {
				if taken++; before[l.Old-1] != l.Text {
					t.Fatalf("%q to %q: %+v is misplaced", before, after, l)
				}
			}
			if l.New > 0 {
				if rebuilt = append(rebuilt, l.Text); len(rebuilt) != l.New {
					t.Fatalf("%q to %q: %+v is misnumbered", before, after, l)
				}
			}
		}
		if rebuilt = append(rebuilt, before[taken:]...); !slices.Equal(rebuilt, after) {
			t.Fatalf("%q to %q gives %q", before, after, rebuilt)
		}
	}
}

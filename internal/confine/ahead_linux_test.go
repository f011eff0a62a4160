package confine

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"gangway/internal/workspace"
)

// surveyed returns the policy of a tree with the folder a, whose survey is stored.
func surveyed(t *testing.T) (p *Policy, root string) {
	root = workspace.RealPath(t.TempDir())
	p = &Policy{
		Trees: []Tree{{root, true}}, Area: area(filepath.Join(t.TempDir(), "area")), Workspaces: []workspace.Spec{{Dir: root}},
		Rules: workspace.Rules{Protected: []string{".mcp.json"}},
	}
	// With the mark of use, no pruning runs beside the test.
	must(t, errors.Join(os.Mkdir(root+"/a", 0o700), os.Mkdir(string(p.Area), 0o700), os.WriteFile(filepath.Join(string(p.Area), "used"), nil, 0o600)))
	g := p.Guard(t.TempDir())
	must(t, g.look())
	g.survey.store()
	return p, root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPreviewIsDroppedAtAnyDoubtAndThenSweepsNothing(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, g *Guard, root, private string){
		"nothing":              nil,
		"a wait":               func(_ *testing.T, g *Guard, _, _ string) { g.previewed.made = time.Now().Add(-2 * previewLife) },
		"a change in a folder": func(t *testing.T, _ *Guard, root, _ string) { must(t, os.WriteFile(root+"/a/.env", nil, 0o600)) },
		"a private folder":     func(t *testing.T, _ *Guard, _, private string) { must(t, os.Mkdir(private, 0o700)) },
	} {
		t.Run(name, func(t *testing.T) {
			p, root := surveyed(t)
			g := p.Guard(t.TempDir())
			defer g.Close()
			must(t, g.look())
			g.survey.startWatch(g.git)
			g.Preview()
			g.previewed.made = time.Now().Add(time.Hour) // However slow the machine is.
			private := filepath.Join(g.dir, "private")
			if spoil != nil {
				spoil(t, g, root, private)
			}
			if taken := g.takePreview(private) != nil; taken != (spoil == nil) || g.takePreview(private) != nil {
				t.Fatalf("taken: %v, or taken twice", taken)
			}
			// As a server would after this supervisor's death. Unless a step began, the file is the owner's.
			must(t, os.WriteFile(root+"/.mcp.json", nil, 0o600))
			if found := p.Guard(g.dir).Finish(); (len(found.SetAside) > 0) != (spoil == nil) || found.Unchecked {
				t.Fatalf("%+v", found)
			}
		})
	}
}

func TestALookoutIsCurrentUntilItsSurveyIsNot(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, p *Policy, root string){
		"a new file":     func(t *testing.T, _ *Policy, root string) { must(t, os.WriteFile(root+"/a/new", nil, 0o600)) },
		"another policy": func(_ *testing.T, p *Policy, _ string) { p.Network = true },
		"an index written in place": func(t *testing.T, _ *Policy, root string) {
			must(t, appendTo(root+"/.git/index", []string{"more"}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, root := surveyed(t)
			for _, arguments := range [][]string{{"init", "-q"}, {"read-tree", "--empty"}} {
				must(t, exec.Command("git", append([]string{"-C", root}, arguments...)...).Run())
			}
			// The index is trusted once the file system's clock has moved on.
			for !stampOf(root + "/.git/index").settled(time.Now()) {
				time.Sleep(10 * time.Millisecond)
			}
			lookout, next := p.Lookout(), *p
			defer lookout.Close()
			if !lookout.Current(&next) {
				t.Fatal("a new lookout is not current")
			}
			if spoil(t, &next, root); lookout.Current(&next) {
				t.Fatal("it is still current")
			}
		})
	}
}

func TestAHiddenFileIsLookedAtAgainOnceItsFolderChanges(t *testing.T) {
	p, root := surveyed(t)
	key := root + "/a/key.pem"
	must(t, os.WriteFile(key, nil, 0o600))
	g := p.Guard(t.TempDir())
	defer g.Close()
	must(t, g.look())
	if g.survey.startWatch(g.git); g.survey.watch == nil || !g.survey.isFile(key) {
		t.Fatal("there is no watch, or no file")
	}
	must(t, errors.Join(os.Remove(key), os.Mkdir(key, 0o700)))
	if must(t, g.look()); g.survey.isFile(key) {
		t.Fatal("a folder passes for a file")
	}
}

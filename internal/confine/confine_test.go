//go:build unix

package confine

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/internal/git"
	"gangway/internal/workspace"
)

func TestSettingsLoseTheirLogins(t *testing.T) {
	const kept = "registry=https://r.example/\r\nhttps-proxy = http://u:p@proxy/\r\n[url \"ssh://git@example.com/\"]\r\nname = Zoë\r\n"
	for _, login := range []string{
		"//r.example/:_authToken=hush", "_auth = hush", "_password=hush", "index-url = https://u:hush@r.example/", "GOPROXY=https://hush@r.example",
		"\textraHeader = Authorization: hush", `[url "https://hush@example.com/"]`, "npmAuthToken: hush", "<password>hush</password>", "key = hush",
		"api-key = hush", "[http] extraHeader = X-Key: hush", "npmAuthToken: >-\n  hush==", "token = \"\"\"\nhush\n\"\"\"", "a=b\r_auth=hush",
		"- https://c.example/t/hush/c", "# token: hush", "h\x00:\x00/\x00/\x00hush\x00@\x00r", "_\x00a\x00u\x00t\x00h\x00=\x00hush", `helper = "!f() { echo password=hush; }; f"`,
	} {
		if got := withoutLogins(kept + login + "\r\n"); !strings.HasPrefix(got, kept) || strings.Contains(got, "hush") {
			t.Errorf("%s: %q", login, got)
		}
	}
}

func TestSettingsKeepTheirShape(t *testing.T) {
	const same = ""
	for text, want := range map[string]string{
		"extra-index-url = https://u:hush@a/\n  https://b/\n":                                                                                 "extra-index-url = https://a/\n  https://b/\n",
		"[[index]]\nurl = \"https://u:hush@a\"\n":                                                                                             "[[index]]\nurl = \"https://a\"\n",
		"[credential]\n\thelper = \"!f() { \\\r\necho password=hush; }; f\"\n\t\tusername = u\n":                                              "[credential]\n\t\tusername = u\n",
		"npmScopes:\n  a:\n    npmAuthToken: hush\n    npmRegistryServer: https://passport/\n":                                                "npmScopes:\n  a:\n    npmRegistryServer: https://passport/\n",
		"<settings><servers><server>\n<value>hush</value></server></servers><a.token>\nhush</a.token><url>https://u:hush@a/</url></settings>": "<settings><url>https://a/</url></settings>",
		"<settings><proxies><proxy><password>p</password></proxy></proxies></settings>":                                                       same,
		"@design-tokens:registry=https://a/\n":                                                                                                same,
		"httpProxy: \"http://u:p@a\"\nproxy_servers:\n  http: http://u:p@a\n":                                                                 same,
	} {
		if got := withoutLogins(text); got != cmp.Or(want, text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAKeptSurveyAgreesWithAFreshWalk(t *testing.T) {
	root := workspace.RealPath(t.TempDir())
	p := &Policy{
		Trees: []Tree{{root, true}}, Area: area(t.TempDir()), Workspaces: []workspace.Spec{{Dir: root}},
		Rules: workspace.Rules{Secrets: []string{"*.key"}},
	}
	random := rand.New(rand.NewPCG(3, 1))
	for round := range 150 {
		folders := walk(root, fs.DirEntry.IsDir)
		pick := func() string { return folders[random.IntN(len(folders))] }
		// Some of these fail, such as a move into itself, and then change nothing.
		switch dir := pick(); random.IntN(6) {
		case 0, 1:
			_ = os.Mkdir(filepath.Join(dir, fmt.Sprint(round)), 0o700)
		case 2, 3:
			before, _ := os.Stat(dir)
			_ = os.WriteFile(filepath.Join(dir, fmt.Sprint(round, ".key")), nil, 0o600)
			_ = os.Chtimes(dir, before.ModTime(), before.ModTime())
		case 4:
			_ = os.Rename(dir, filepath.Join(pick(), fmt.Sprint(round)))
		default:
			_ = os.RemoveAll(filepath.Join(dir, fmt.Sprint(random.IntN(round+1))))
		}
		if round%15 == 0 {
			time.Sleep(60 * time.Millisecond) // Only a settled stamp is trusted.
		}
		s, err := p.loadSurvey()
		if err != nil {
			t.Fatal(err)
		}
		s.update(git.New(nil))
		s.store()
		got, _ := s.masks()
		want := walk(root, func(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".key") })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("round %d: masked %q, want %q", round, got, want)
		}
	}
}

func walk(root string, wanted func(fs.DirEntry) bool) (paths []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && wanted(entry) {
			paths = append(paths, path)
		}
		return err
	})
	slices.Sort(paths)
	return paths
}

func TestPruningSparesWhatIsInUse(t *testing.T) {
	base := t.TempDir()
	own, recent, idle := area(filepath.Join(base, "own")), area(filepath.Join(base, "recent")), area(filepath.Join(base, "idle"))
	long, closed := time.Now().Add(-2*areaAge), filepath.Join(own.temp(), "read-only")
	files := map[string]bool{
		filepath.Join(own.temp(), "new"): true, filepath.Join(own.temp(), "old"): false, filepath.Join(own.cache(), "old"): true,
		filepath.Join(string(recent), "used"): true, filepath.Join(idle.cache(), "old"): false, filepath.Join(closed, "old"): false,
	}
	for path := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal(path, err)
		}
		if filepath.Base(path) == "old" {
			_ = os.Chtimes(path, long, long)
		}
	}
	_, _, _ = os.Chmod(idle.cache(), 0o500), os.Chtimes(string(idle), long, long), os.Chtimes(string(recent), long, long)
	_, _ = os.Chmod(closed, 0o500), os.Chtimes(closed, long, long)
	own.prune()
	for path, kept := range files {
		if exists(path) != kept {
			t.Errorf("%s: kept should be %v", path, kept)
		}
	}
}

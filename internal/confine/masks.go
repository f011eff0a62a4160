package confine

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/git"
	"gangway/internal/platform/sandbox"
	"gangway/internal/workspace"
)

// surveyVersion goes up when a survey of the same folders would differ.
const surveyVersion = "1"

func (p *Policy) surveyFile() string {
	rules, _ := json.Marshal([]any{p.Trees, p.Workspaces, p.Rules}) // They hold only text.
	return filepath.Join(string(p.own()), "survey-"+digest(surveyVersion, string(rules)))
}

// index is what matters in a repository's index.
type index struct {
	GitDir string
	Stamp  stamp
	// Hidden has the object id of each tracked file that is hidden, by its path.
	Hidden map[string]string
	// Submodules are where git looks for a repository, even among dependencies.
	Submodules []string
}

// update makes the survey true of the disk as it is now.
func (s *survey) update(client *git.Client) {
	s.refresh(s.submodules())
	for done := map[string]index{}; ; s.extend(nil, s.submodules()) {
		before := len(done)
		for _, f := range s.notable {
			if _, known := done[f.Path]; f.HasGit && !known {
				done[f.Path] = s.indexAt(client, f.Path)
			}
		}
		if len(done) == before {
			s.Indexes = done
			return
		}
		if s.Indexes == nil {
			s.Indexes = map[string]index{}
		}
		maps.Copy(s.Indexes, done)
	}
}

func (s *survey) submodules() (dirs []string) {
	for _, index := range s.Indexes {
		for _, dir := range index.Submodules {
			if _, inside := s.treeOf(dir); inside && exists(filepath.Join(dir, ".git")) && workspace.RealPath(dir) == dir && !s.view.Hidden(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func (s *survey) indexAt(client *git.Client, top string) index {
	repo, _ := git.FoldersAt(top)
	now, current := time.Now(), stampOf(filepath.Join(repo.GitDir, "index"))
	found := index{GitDir: repo.GitDir, Hidden: map[string]string{}}
	if current == (stamp{}) {
		return found
	}
	if kept := s.Indexes[top]; kept.Stamp == current && kept.GitDir == repo.GitDir {
		return kept
	}
	hiddenFolders := map[string]bool{}
	// If git fails, nothing counts as tracked, and so all is masked.
	err := client.Indexed(repo, func(file, object string, submodule bool) {
		path := filepath.Join(top, file)
		dir := filepath.Dir(path)
		if _, known := hiddenFolders[dir]; !known {
			hiddenFolders[dir] = s.view.Hidden(dir)
		}
		if submodule {
			found.Submodules = append(found.Submodules, path)
		} else if hiddenFolders[dir] || s.view.HiddenEntry(path) {
			found.Hidden[path] = object
		}
	})
	if err == nil && current.settled(now) {
		found.Stamp = current
	}
	s.changed = true
	return found
}

// masks lists the hidden files and folders that git does not track. It can
// read a tracked one anyway, and would take the mask for a change.
func (s *survey) masks() (files, folders []string) {
	tracked, holdsTracked := s.tracked(), map[string]bool{}
	for path := range tracked {
		for dir := filepath.Dir(path); len(dir) > 1 && !holdsTracked[dir]; dir = filepath.Dir(dir) {
			holdsTracked[dir] = true
		}
	}
	visit := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case entry == nil, entry.Type()&fs.ModeSymlink != 0:
		case !entry.IsDir():
			files = append(files, path)
		case entry.Name() == ".env" && exists(filepath.Join(path, "pyvenv.cfg")):
			return fs.SkipDir // Some call their virtual environment that.
		case err != nil || !holdsTracked[path]:
			folders = append(folders, path)
			return fs.SkipDir
		}
		return nil
	}
	for _, f := range s.notable {
		if f.Closed {
			folders = append(folders, f.Path)
		}
		for _, name := range f.Hidden {
			if path := filepath.Join(f.Path, name); tracked[path] == "" || !s.isFile(path) {
				_ = filepath.WalkDir(path, visit) // visit returns no error.
			}
		}
	}
	files = slices.DeleteFunc(files, func(path string) bool { return tracked[path] != "" })
	s.remember(slices.Concat(files, folders))
	return files, folders
}

// isFile is for an entry of a surveyed folder, which cannot change its kind unless the watch sees it.
func (s *survey) isFile(path string) bool {
	if s.watch == nil {
		return isFile(path)
	}
	if s.regular == nil {
		s.regular = map[string]bool{}
	}
	s.regular[path] = s.regular[path] || isFile(path)
	return s.regular[path]
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// tracked leaves out a file that was once masked, unless the index has its very
// content: a command can add any name to the index without reading the file.
func (s *survey) tracked() map[string]string {
	tracked := map[string]string{}
	for _, index := range s.Indexes {
		maps.Copy(tracked, index.Hidden)
	}
	if len(tracked) == 0 {
		return nil
	}
	masked := s.everMasked()
	maps.DeleteFunc(tracked, func(path, object string) bool { return sandbox.WithinAny(masked, path) && !isObject(path, object) })
	return tracked
}

func isObject(path, object string) bool {
	content, readable := readSmall(path)
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	short, long := sha1.Sum(blob), sha256.Sum256(blob)
	return readable && (object == hex.EncodeToString(short[:]) || object == hex.EncodeToString(long[:]))
}

// everMasked is a list that jobs only append to, so that none loses another's entry.
func (s *survey) everMasked() []string {
	list, _ := os.ReadFile(s.maskedList()) // At first there is none.
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
}

func (s *survey) maskedList() string { return filepath.Join(string(s.own()), "masked") }

func (s *survey) remember(masks []string) {
	if len(masks) == 0 {
		return
	}
	known := s.everMasked()
	if masks = slices.DeleteFunc(masks, func(path string) bool { return slices.Contains(known, path) }); len(masks) > 0 {
		_ = appendTo(s.maskedList(), masks) // On a full disk, the job does not start either.
	}
}

func appendTo(list string, entries []string) error {
	file, err := os.OpenFile(list, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(strings.Join(entries, "\x00") + "\x00")
	return err
}

// excludes makes git inside the sandbox ignore masked files, on which `git add
// -A` and `git stash -u` would fail. It writes each repository's new list into dir.
func (s *survey) excludes(masked []string, dir string) (replaced []sandbox.Alias) {
	lines, commonDirs := map[string][]string{}, map[string]string{}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	for _, path := range masked {
		for _, top := range parents("/", path) {
			if _, isTop := s.Indexes[top]; isTop {
				if _, known := commonDirs[top]; !known {
					repo, _ := git.FoldersAt(top)
					commonDirs[top] = repo.CommonDir
				}
				lines[commonDirs[top]] = append(lines[commonDirs[top]], escape.Replace(path[len(top):])+"\n")
				break
			}
		}
	}
	for commonDir, added := range lines {
		list, shown := filepath.Join(commonDir, "info", "exclude"), filepath.Join(dir, "exclude-"+digest(commonDir))
		if workspace.RealPath(list) != list {
			continue
		}
		// bwrap makes an empty list where there is none, which changes nothing.
		own, readable := readSmall(list)
		if (readable || !exists(list) && exists(commonDir) && s.writable(list)) && writeIfChanged(shown, own+"\n"+strings.Join(added, "")) == nil {
			replaced = append(replaced, sandbox.Alias{Path: list, Target: shown})
		}
	}
	return replaced
}

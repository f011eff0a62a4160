package desk

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/platform/proc"
	"gangway/internal/platform/smallfile"
)

const maxEntryBytes = 1 << 20

// desktopEntry is the main group of a .desktop file, with its escapes undone.
type desktopEntry map[string]string

func (*linuxDesktop) Installed(ctx context.Context) ([]Program, error) {
	var programs []Program
	// The first file with an id hides the later ones, even if it shows nothing itself.
	seen := map[string]bool{}
	for _, folder := range entryFolders() {
		_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
			id, isEntry := strings.CutSuffix(strings.ReplaceAll(name, "/", "-"), ".desktop")
			if isEntry && !seen[id] {
				path := filepath.Join(folder, name)
				entry, err := readEntry(path)
				if seen[id] = err == nil; seen[id] && entry.inMenu() {
					programs = append(programs, Program{ID: id, Name: cmp.Or(entry.name(), id), Path: path})
				}
			}
			return ctx.Err()
		})
	}
	return programs, ctx.Err()
}

func entryFolders() []string {
	own := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "share"))
	var folders []string
	for _, data := range append([]string{own}, filepath.SplitList(cmp.Or(os.Getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"))...) {
		if filepath.IsAbs(data) {
			folders = append(folders, filepath.Join(data, "applications"))
		}
	}
	return folders
}

func readEntry(path string) (desktopEntry, error) {
	content, err := smallfile.Read(path, maxEntryBytes)
	return parseEntry(string(content)), err
}

func parseEntry(content string) desktopEntry {
	unescape := strings.NewReplacer(`\\`, `\`, `\s`, " ", `\n`, "\n", `\t`, "\t", `\r`, "\r")
	entry, inMain := desktopEntry{}, false
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			inMain = line == "[Desktop Entry]"
		} else if key, value, found := strings.Cut(line, "="); found && inMain {
			entry[strings.TrimSpace(key)] = unescape.Replace(strings.TrimSpace(value))
		}
	}
	return entry
}

// inMenu also leaves out programs that need a terminal, which run_command is for.
func (e desktopEntry) inMenu() bool {
	if e["Type"] != "Application" || e["Exec"] == "" || slices.Contains([]string{e["Hidden"], e["NoDisplay"], e["Terminal"]}, "true") {
		return false
	}
	namesThisDesktop := func(list string) bool {
		return slices.ContainsFunc(filepath.SplitList(os.Getenv("XDG_CURRENT_DESKTOP")), func(desktop string) bool {
			return desktop != "" && slices.Contains(strings.Split(list, ";"), desktop)
		})
	}
	if namesThisDesktop(e["NotShowIn"]) || e["OnlyShowIn"] != "" && !namesThisDesktop(e["OnlyShowIn"]) {
		return false
	}
	if e["TryExec"] == "" {
		return true
	}
	_, err := proc.Find(e["TryExec"], "", os.Environ())
	return err == nil
}

// name is the one in the user's language, as in their menu.
func (e desktopEntry) name() string {
	locale, variant, _ := strings.Cut(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")), "@")
	locale, _, _ = strings.Cut(locale, ".")
	language, _, _ := strings.Cut(locale, "_")
	in := func(tag string) string { return e["Name["+tag+"]"] }
	return cmp.Or(in(locale+"@"+variant), in(locale), in(language+"@"+variant), in(language), e["Name"])
}

package confine

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/git"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/sandbox"
	"gangway/internal/platform/smallfile"
	"gangway/internal/workspace"
)

const maxSettingsBytes = 1 << 20

// settingsFile is a tool's configuration in the home directory.
type settingsFile struct {
	path string
	// variable, if the tool has one, makes it read a copy instead.
	variable string
	isGit    bool

	// The rest is known once the file is read. clean is its text without logins.
	charset  charset.Charset
	clean    string
	hasLogin bool
}

func (c *Confiner) settingsFiles(configs []string) (files []settingsFile) {
	home := c.settings.Home
	for _, path := range configs {
		files = append(files, settingsFile{path: path, isGit: true})
	}
	configDir, _ := os.UserConfigDir() // Without one, the paths are not absolute and are passed over.
	return append(files,
		settingsFile{path: cmp.Or(lookUp(os.Environ(), "NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc")), variable: "NPM_CONFIG_USERCONFIG"},
		settingsFile{path: cmp.Or(os.Getenv("GOENV"), filepath.Join(configDir, "go", "env")), variable: "GOENV"},
		settingsFile{path: filepath.Join(home, ".pip", "pip.conf"), variable: "PIP_CONFIG_FILE"},
		settingsFile{path: cmp.Or(os.Getenv("PIP_CONFIG_FILE"), filepath.Join(configDir, "pip", "pip.conf")), variable: "PIP_CONFIG_FILE"},
		settingsFile{path: filepath.Join(configDir, "uv", "uv.toml"), variable: "UV_CONFIG_FILE"},
		settingsFile{path: filepath.Join(home, ".condarc"), variable: "CONDARC"},
		settingsFile{path: filepath.Join(home, ".yarnrc")},
		settingsFile{path: filepath.Join(home, ".yarnrc.yml")},
		settingsFile{path: filepath.Join(home, ".m2", "settings.xml")},
		settingsFile{path: c.cargoSettings()},
	)
}

func (c *Confiner) cargoSettings() string {
	return filepath.Join(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(c.settings.Home, ".cargo")), "config.toml")
}

// furnish gives a policy the caches, and the user's settings without their
// logins: a file that has none as it is, and any other as a copy.
func (c *Confiner) furnish(p *Policy) error {
	values := p.Area.variables(p.Backend.Kind, p.own().temp())
	configs, hooks := c.git.UsersFiles()
	p.Read = append(p.Read, slices.DeleteFunc(hooks, func(dir string) bool { return !c.narrow(dir) })...)
	files := c.readSettings(p, configs)
	for _, file := range files {
		if !p.writable(workspace.RealPath(file.path)) {
			p.Read = append(p.Read, c.filesNamedIn(file.clean)...)
		}
		if file.path == c.cargoSettings() {
			p.Area.furnishCargo(file.clean)
		}
		shown := file.path
		if file.hasLogin {
			shown = p.Area.copyOf(file.path)
		}
		// git would take a copy in place of a tracked file for a change, and commit it.
		if file.hasLogin && !c.tracked(p, workspace.RealPath(file.path)) {
			p.Copies = append(p.Copies, sandbox.Alias{Path: file.path, Target: shown})
		} else {
			p.Read = append(p.Read, file.path)
		}
		if file.hasLogin && !file.isGit {
			content, err := file.charset.Encode(file.clean)
			if err = cmp.Or(err, writeIfChanged(shown, string(content))); err != nil {
				return err
			}
		}
		if file.variable != "" && (file.hasLogin || lookUp(os.Environ(), file.variable) != "") {
			values[file.variable] = shown
		}
	}
	if err := c.furnishGit(p.Area, slices.DeleteFunc(files, func(file settingsFile) bool { return !file.isGit }), values); err != nil {
		return err
	}
	for _, entry := range c.settings.Sandbox.Env {
		name, _, _ := strings.Cut(entry, "=")
		delete(values, name)
	}
	inherited := os.Environ()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		p.Variables = append(p.Variables, variable{name, values[name], lookUp(inherited, name)})
	}
	return nil
}

func (c *Confiner) readSettings(p *Policy, gitConfigs []string) (files []settingsFile) {
	for _, file := range c.settingsFiles(gitConfigs) {
		content, readable := readSmall(file.path)
		if !readable || !filepath.IsAbs(file.path) {
			continue
		}
		// A file that commands can write must not choose what they read, as a link or by its text.
		entry, target := filepath.Join(workspace.RealPath(filepath.Dir(file.path)), filepath.Base(file.path)), workspace.RealPath(file.path)
		if (p.writable(entry) || p.writable(file.path)) && target != file.path {
			continue
		}
		file.charset = charset.Of([]byte(content))
		text, err := file.charset.Decode([]byte(content))
		if err != nil {
			continue
		}
		if file.clean = text; !slices.Contains(c.settings.Sandbox.Read, file.path) {
			file.clean = withoutLogins(text)
		}
		file.hasLogin = file.clean != text
		files = append(files, file)
	}
	return files
}

// tracked reports whether a file of a workspace is in a repository's index. The file tools show it in any case.
func (c *Confiner) tracked(p *Policy, path string) (tracked bool) {
	if _, inTree := p.treeOf(path); !inTree {
		return false
	}
	for _, top := range parents("/", path) {
		if repo, found := git.FoldersAt(top); found {
			// If git fails, it counts as untracked.
			_ = c.git.Indexed(repo, func(file, _ string, _ bool) { tracked = tracked || filepath.Join(top, file) == path })
			break
		}
	}
	return tracked
}

func (a area) copyOf(path string) string { return filepath.Join(a.settings(), digest(path)) }

// furnishGit copies all of git's files if one has a login, because any may include it.
func (c *Confiner) furnishGit(a area, files []settingsFile, values map[string]string) error {
	if !slices.ContainsFunc(files, func(file settingsFile) bool { return file.hasLogin }) {
		return nil
	}
	copies, texts := map[string]string{}, map[string]string{}
	for _, file := range files {
		copies[file.path] = a.copyOf(file.path)
	}
	for _, file := range files {
		texts[file.path] = c.withIncludes(file, copies)
		if err := writeIfChanged(copies[file.path], texts[file.path]); err != nil {
			return err
		}
	}
	values["GIT_CONFIG_SYSTEM"] = copies[cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")]
	if own := os.Getenv("GIT_CONFIG_GLOBAL"); own != "" {
		values["GIT_CONFIG_GLOBAL"] = cmp.Or(copies[own], own)
		return nil
	}
	// The variable stands for both of the user's files.
	home := c.settings.Home
	first, second := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config"), filepath.Join(home, ".gitconfig")
	both := a.copyOf(first + second)
	values["GIT_CONFIG_GLOBAL"] = both
	return writeIfChanged(both, texts[first]+"\n"+texts[second])
}

// furnishCargo puts the user's settings where Cargo looks: beside its cache.
func (a area) furnishCargo(text string) {
	root, err := os.OpenRoot(a.cache())
	if err != nil {
		return
	}
	defer root.Close()
	if present, _ := readSmall(filepath.Join(a.cache(), "cargo", "config.toml")); present != text {
		// A job may have put anything there. Then Cargo goes without.
		_ = root.Mkdir("cargo", 0o700)
		_ = root.RemoveAll("cargo/config.toml")
		_ = root.WriteFile("cargo/config.toml", []byte(text), 0o600)
	}
}

func writeIfChanged(path, text string) error {
	if present, readable := readSmall(path); readable && present == text {
		return nil
	}
	return atomicfile.WriteUnsynced(path, func(file *os.File) error {
		_, err := file.WriteString(text)
		return err
	})
}

// withIncludes keeps the includes of git's configuration working from another
// folder, and leads them to the copies, which Landlock cannot show in place.
func (c *Confiner) withIncludes(file settingsFile, copies map[string]string) string {
	var moved strings.Builder
	including, dir := false, filepath.Dir(file.path)
	for line := range strings.Lines(file.clean) {
		setting := strings.TrimSpace(line)
		header := ""
		if strings.HasPrefix(setting, "[") {
			including = strings.HasPrefix(strings.ToLower(setting), "[include")
			end := strings.Index(setting, "]") + 1
			header, setting = setting[:end], setting[end:]
		}
		if key, value, _ := strings.Cut(setting, "="); including && strings.EqualFold(strings.TrimSpace(key), "path") {
			value = strings.TrimSpace(value)
			path := strings.Trim(value, `"`)
			if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
				path = filepath.Join(c.settings.Home, rest)
			} else if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
				path, value = filepath.Join(dir, path), `"`+dir+`/"`+value
			}
			if copied, found := copies[path]; found {
				value = `"` + copied + `"`
			}
			line = header + "path = " + value + "\n"
		}
		moved.WriteString(line)
	}
	return moved.String()
}

// filesNamedIn finds the certificates, ignore files and templates that settings point to.
func (c *Confiner) filesNamedIn(text string) (paths []string) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		switch strings.ToLower(strings.TrimSpace(key)) {
		case "cafile", "cert", "cainfo", "sslcainfo", "sslcapath", "excludesfile", "attributesfile", "template", "templatedir":
			path := strings.Trim(strings.TrimSpace(value), `"'`)
			if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
				path = filepath.Join(c.settings.Home, rest)
			}
			if c.narrow(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	return paths
}

// readSmall reads a regular file of bounded size, and never waits on a FIFO.
func readSmall(path string) (string, bool) {
	content, err := smallfile.Read(path, maxSettingsBytes)
	return string(content), err == nil
}

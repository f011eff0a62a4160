package worker

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/agent"
	"gangway/internal/platform/proc"
)

const (
	profilesSchema = "engineering-worker-profiles/1"
	maxProfiles    = 100
)

// readProfiles returns the defects of a file and of the manifests that it names.
func (r *Registry) readProfiles(path string) (defects []string) {
	top := open(path).table("schema", "default_profile", "profiles", "builtins")
	top.get("schema").needed().oneOf(profilesSchema)
	profiles := top.get("profiles").needed().table()
	if len(profiles.keys) > maxProfiles {
		profiles.blame("has more than %d entries", maxProfiles)
		return top.doc.defects
	}
	for _, id := range profiles.keys {
		if id == "" || id[0] == '_' || id[0] == '-' || strings.ContainsFunc(id, func(c rune) bool { return c != '-' && !isWordCharacter(c) }) {
			profiles.get(id).blame("an id has letters, digits, '_' and '-', and starts with a letter or a digit")
		}
		r.entries = append(r.entries, r.readProfile(id, profiles.get(id)))
	}
	if r.find(lunaProfile) != nil {
		r.defaultID = lunaProfile
	} else if len(r.entries) == 1 {
		r.defaultID = r.entries[0].ID
	}
	if top.get("builtins").flag(true) {
		r.addBuiltIns()
	}
	if named := top.get("default_profile"); named.given() {
		r.defaultID = named.word()
		if e := r.find(r.defaultID); e != nil {
			e.unlisted = false
		} else if r.defaultID != "" {
			named.blame("names no profile; there are %s", strings.Join(r.ids(), ", "))
		}
	}
	return top.doc.defects
}

func (r *Registry) readProfile(id string, v value) entry {
	t := v.table("adapter", "description", "manifest", "profile", "model",
		"command", "arguments", "read_only", "env", "pass_env", "login_files", "readable")
	e := entry{
		adapter: t.get("adapter").needed().oneOf(appServer, agent.CodexExec, agent.Claude, agent.ACP, agent.GenericCLI, plainCodex, lunaExec),
		Profile: agent.Profile{
			ID: id, Description: t.get("description").text(), Model: t.get("model").text(), ProviderProfile: t.get("profile").text(),
			ReadOnly: t.get("read_only").flag(false), Env: readEnv(t.get("env").table()),
		},
	}
	for _, name := range t.get("pass_env").list() {
		if e.EnvNames = append(e.EnvNames, name.text()); !isVariableName(strings.TrimSuffix(name.node.Value, "*")) {
			name.blame("must be a variable's name, or the start of one followed by *")
		}
	}
	for _, file := range t.get("login_files").list() {
		e.LoginFiles = append(e.LoginFiles, r.absolute(file))
	}
	for _, path := range t.get("readable").list() {
		e.Readable = append(e.Readable, r.absolute(path))
	}
	switch e.Adapter = e.adapter; e.adapter {
	case agent.GenericCLI:
		r.readGeneric(t, &e)
		return e
	case plainCodex, lunaExec:
		e.Adapter, e.Model, e.command = agent.CodexExec, cmp.Or(e.Model, lunaModel), "codex"
	case appServer:
		e.Adapter, e.command = agent.Codex, "codex"
	case agent.CodexExec:
		e.command = "codex"
	case agent.Claude:
		e.command = "claude"
	case agent.ACP:
		t.get("command").needed()
	}
	if command := t.get("command"); command.given() {
		if e.command = command.word(); e.command != "" && !isBare(e.command) {
			e.command = r.absolute(command)
		}
	}
	for _, argument := range t.get("arguments").list() {
		if e.Args = append(e.Args, argument.text()); isBypass(e.command, argument.node.Value) {
			argument.blame("would turn off the agent's sandbox or approvals, which no profile may")
		}
	}
	return e
}

func (r *Registry) readGeneric(t table, e *entry) {
	for _, key := range []string{"command", "arguments"} {
		if t.get(key).given() {
			t.get(key).blame("belongs in the manifest of a generic-cli profile")
		}
	}
	named := t.get("manifest").needed()
	if e.manifest = r.absolute(named); e.manifest == "" {
		return
	}
	var defects []string
	e.Manifest, defects = ReadManifest(e.manifest)
	for _, defect := range defects {
		named.blame("%s", defect)
	}
	e.command = manifestCommand(e.Manifest, e.manifest)
}

// manifestCommand prefers a script beside the manifest to one of the same name in the repository.
func manifestCommand(manifest *agent.CLIManifest, path string) string {
	if !isBare(manifest.Command) {
		if beside, err := proc.Find(manifest.Command, filepath.Dir(path), nil); err == nil {
			return beside
		}
	}
	return manifest.Command
}

// absolute refuses a relative path, whose meaning would depend on where Gangway starts.
func (r *Registry) absolute(v value) string {
	path := v.word()
	if len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) && r.settings.Home != "" {
		path = r.settings.Home + path[1:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if path != "" {
		v.blame("must be an absolute path, or start with ~/")
	}
	return ""
}

func readEnv(t table) map[string]string {
	env := map[string]string{}
	for _, name := range t.keys {
		v := t.get(name)
		if !isVariableName(name) {
			v.blame("is not a variable's name")
		}
		if v.is("!!int", "!!float", "!!bool") {
			env[name] = v.node.Value
		} else {
			env[name] = v.text()
		}
	}
	return env
}

func isVariableName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(c rune) bool { return !isWordCharacter(c) })
}

func isWordCharacter(c rune) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_'
}

// isBypass knows the switches of the CLIs that have an adapter. Gangway's own
// sandbox does not depend on it.
func isBypass(command, argument string) bool {
	lower := strings.ToLower(argument)
	// To npx, -y only says that it may install a package.
	return lower == "yolo" || lower == "-y" && !strings.HasPrefix(filepath.Base(command), "npx") || slices.ContainsFunc([]string{
		"dangerously-", "danger-full-access", "bypasspermissions", "--yolo", "=yolo", "--no-sandbox", "--sandbox=false",
	}, func(sign string) bool { return strings.Contains(lower, sign) })
}

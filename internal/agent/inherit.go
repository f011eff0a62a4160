package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"gangway/internal/fault"
)

// Inheritance is what an agent gets of the user's.
type Inheritance struct {
	// Env holds secrets. It reaches a run by pipe, as [Brief.Env].
	Env []string
	// Logins are the files that the sandbox must let the agent read and refresh.
	Logins []string
}

// networkNames let a CLI reach its provider from behind a proxy.
var networkNames = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "DO_NOT_TRACK",
}

// Inherit picks from the user's environment and home what a profile needs.
// Settings that cannot be read are passed over here, and fail the run.
func Inherit(profile Profile, userHome string, environ []string) Inheritance {
	brief := Brief{Profile: profile, UserHome: userHome, Env: environ}
	var own Inheritance
	switch {
	case profile.Adapter == Codex || profile.Adapter == CodexExec:
		own = codexInheritance(brief)
	case profile.Adapter == Claude:
		own = claudeInheritance(brief)
	case isGemini(profile):
		own = geminiInheritance(brief)
	}
	names := profile.EnvNames
	if profile.Adapter != GenericCLI {
		names = slices.Concat(names, networkNames)
	}
	logins := slices.DeleteFunc(slices.Concat(own.Logins, profile.LoginFiles), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	return Inheritance{Env: append(pickEnv(environ, names...), own.Env...), Logins: logins}
}

func pickEnv(environ []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			prefix, isPrefix := strings.CutSuffix(name, "*")
			return isPrefix && strings.HasPrefix(entry, prefix) || strings.HasPrefix(entry, name+"=")
		})
	})
}

// environment is the user's variables, then the profile's, then those that the adapter insists on.
func (b Brief) environment(fixed ...string) []string {
	return slices.Concat(b.Env, entries(b.Profile.Env), fixed)
}

func entries(values map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}

func (b Brief) variable(name string) string {
	for _, entry := range slices.Backward(b.environment()) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// userFolder is where the user's own CLI keeps its settings.
func (b Brief) userFolder(variable, name string) string {
	return cmp.Or(b.variable(variable), filepath.Join(b.UserHome, name))
}

// dotEnv reads the NAME=value lines of a file in which a CLI looks for keys.
func dotEnv(path string) (env []string) {
	text, _ := readUserFile(path)
	for line := range strings.Lines(string(text)) {
		name, value, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		value, _, _ = strings.Cut(value, " #")
		if found {
			env = append(env, strings.TrimSpace(name)+"="+strings.Trim(strings.TrimSpace(value), `"'`))
		}
	}
	return env
}

// readUserFile takes a missing file as an empty one.
func readUserFile(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// readSettings decodes a settings file of the user's, which may be missing.
func readSettings(path string, unmarshal func([]byte, any) error) (object, error) {
	var settings object
	text, err := readUserFile(path)
	if err == nil && len(bytes.TrimSpace(text)) > 0 {
		err = unmarshal(text, &settings)
	}
	if err != nil {
		return object{}, badSettings(path, "cannot be read, or is malformed").WithCause(err)
	}
	return merged(settings), nil
}

func badSettings(path, what string) *fault.Error {
	return fault.New(fault.InvalidRequest, ReasonInvalidSettings, "The agent's settings file %s/%s %s.", filepath.Base(filepath.Dir(path)), filepath.Base(path), what).
		WithHint("Ask the owner to repair it, then resume the task.")
}

func unmarshalCommented(text []byte, target any) error {
	text, err := hujson.Standardize(append(text, '\n'))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, target)
}

// table is the object at a path of keys, or nil.
func table(settings object, keys ...string) object {
	for _, key := range keys {
		settings, _ = settings[key].(object)
	}
	return settings
}

func only(settings object, keys ...string) object {
	kept := merged(settings)
	maps.DeleteFunc(kept, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	return kept
}

// merged lays each object over the ones before, table by table.
func merged(layers ...object) object {
	all := object{}
	for _, layer := range layers {
		for key, value := range layer {
			if inner, isTable := value.(object); isTable {
				value = merged(table(all, key), inner)
			}
			all[key] = value
		}
	}
	return all
}

package transfer

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/jsontext"
	"gangway/internal/platform/smallfile"
	"gangway/internal/plugin/httpapi"
	"gangway/internal/secret"
	"gangway/internal/shell"
	"gangway/internal/tomltext"
	"gangway/internal/worker"
)

// Export gathers the owner's files. It refuses any that Gangway could not use.
func Export(settings *config.Settings) (*Bundle, error) {
	if err := check(settings); err != nil {
		return nil, err
	}
	b, err := gather(settings)
	if err == nil {
		b.listResources()
	}
	return b, err
}

// listResources adds those that the owner had named already.
func (b *Bundle) listResources() {
	rewrite(key{inConfig}, b.Config, func(k key, _, text string) string {
		names := job.ResourcesIn(text)
		if k.under("config.telemetry.otlp_headers_resource") && text != "" {
			names = []string{text}
		}
		for _, name := range names {
			b.omit(k, addResource, name)
		}
		return text
	})
}

// check reads all that the configuration names, as a server would.
func check(settings *config.Settings) error {
	if _, err := worker.Load(settings, func() []string { return nil }); err != nil {
		return err
	}
	for _, p := range settings.Plugins {
		if p.Definition != "" {
			if _, err := httpapi.Load(p.Definition); err != nil {
				return err
			}
		}
	}
	_, err := shell.NewRulebook(settings.StateDir).List()
	return err
}

func gather(settings *config.Settings) (*Bundle, error) {
	b := &Bundle{
		Format: formatName, Version: formatVersion, WorkspaceOrder: settings.WorkspaceOrder,
		Config: table{}, Manifests: table{}, Definitions: table{}, LeftOut: []Omission{},
	}
	if err := errors.Join(b.gatherConfig(settings), b.gatherWorkers(settings), b.gatherRules(settings)); err != nil {
		return nil, err
	}
	b.markHome(settings.Home)
	b.leaveSecretsOut(secret.New(settings.StateDir).Secrets())
	return b, nil
}

func readText(path string) (string, error) {
	content, err := smallfile.Read(path, maxBytes)
	if err != nil {
		return "", fault.FromOS(err, path)
	}
	return charset.Of(content).Decode(content)
}

func readTOML(path string) (table, error) {
	decoded := table{}
	text, err := readText(path)
	if err == nil {
		err = tomltext.Unmarshal([]byte(text), &decoded)
	}
	return decoded, err
}

func (b *Bundle) gatherConfig(settings *config.Settings) (err error) {
	if !settings.ConfigFound {
		return nil
	}
	if b.Config, err = readTOML(settings.ConfigFile); err != nil {
		return err
	}
	delete(b.Config, "state_dir")
	delete(b.Config, "worker_profiles")
	// What these grant must not depend on where the file is.
	rewrite(key{inConfig}, b.Config, func(k key, _, path string) string {
		if k.under("config.workspaces.*.path", "config.sandbox.read", "config.sandbox.write") && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			return filepath.Join(filepath.Dir(settings.ConfigFile), path)
		}
		return path
	})
	for name, p := range settings.Plugins {
		if filepath.IsAbs(p.Definition) {
			delete(below(b.Config, "plugins", name), "definition")
			if b.Definitions[name], err = readTOML(p.Definition); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Bundle) gatherWorkers(settings *config.Settings) (err error) {
	if settings.WorkerProfiles == "" {
		return nil
	}
	b.Workers, b.Manifests, err = worker.Contents(settings)
	return err
}

func (b *Bundle) gatherRules(settings *config.Settings) error {
	text, err := readText(shell.NewRulebook(settings.StateDir).Path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && strings.TrimSpace(text) == "":
		return nil
	case err != nil:
		return err
	}
	return jsontext.Decode(text, &b.Rules)
}

// namesFiles is false where the home directory's name would be mere text.
func (k key) namesFiles() bool { return !k.isPattern() && !k.under(inDefinitions, inRules) }

func (b *Bundle) markHome(home string) {
	if home == "" || home == filepath.Dir(home) {
		return
	}
	spelled := regexp.MustCompile(`(^|[\s"'=:;,])(?:` + regexp.QuoteMeta(filepath.Clean(home)) + `|` + regexp.QuoteMeta(filepath.ToSlash(home)) + `)($|[\s"'/\\:;,])`)
	rewrite(nil, b.parts(), func(k key, _, text string) string {
		if !k.namesFiles() {
			return text
		}
		if text = spelled.ReplaceAllString(text, "${1}"+homeMark+"${2}"); strings.HasPrefix(text, homeMark) || strings.HasPrefix(text, `~\`) {
			return filepath.ToSlash(text)
		}
		return text
	})
}

func (b *Bundle) fillHome(home string) {
	rewrite(nil, b.parts(), func(k key, _, text string) string {
		if !k.namesFiles() {
			return text
		}
		return strings.ReplaceAll(text, homeMark, home)
	})
}

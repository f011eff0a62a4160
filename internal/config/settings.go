package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// Flags are the shared command-line flags. An empty one was not given.
type Flags struct {
	Workspaces []string
	Profile    string
	Toolsets   []string
	Config     string
	StateDir   string
	Protocol   string
	Env        string
	LogLevel   string
	TaskRole   string
	// WorkerProfiles names a file.
	WorkerProfiles string
	// Project stands in for the current directory when the workspace is chosen.
	Project string
}

// Settings are the values in force. Every path in them is absolute.
type Settings struct {
	Profile  policy.Profile
	Toolsets []string
	// ToolsetsChosen says that the owner named them, or a task role, which brings agents.
	ToolsetsChosen bool
	TaskRole       string
	Protocol       string
	LogLevel       string
	// Env names a separate configuration and state, or is empty.
	Env string
	// ConfigFile is where the file is, or would be if ConfigFound is false.
	ConfigFile  string
	ConfigFound bool
	StateDir    string
	// Home is the user's home directory, or empty if there is none.
	Home       string
	Workspaces []workspace.Spec
	// WorkspaceOrder lists the file's aliases, whatever is on offer.
	WorkspaceOrder []string
	// DefaultWorkspace is the folder that was chosen because nothing named one.
	DefaultWorkspace string
	// NoWorkspace says why there is none on offer. Commands that serve tools
	// fail with it; those that only report go on.
	NoWorkspace error
	Rules       workspace.Rules
	Commands    map[string]Command
	Plugins     map[string]Plugin
	Sandbox     Sandbox
	Approval    Approval
	Uploads     Uploads
	Browser     Browser
	Chat        Chat
	Undo        Undo
	Jobs        Jobs
	Agents      Agents
	Advisor     Advisor
	OAuth       OAuth
	Serve       Serve
	Service     Service
	Telemetry   Telemetry
	// WorkerProfiles is a file, or empty for the built-in profiles alone.
	WorkerProfiles string
	// Instructions are the owner's, for every project.
	Instructions string

	preparations map[string]Preparation
}

// Load settles every setting.
func Load(flags Flags) (*Settings, error) {
	if err := flags.check(); err != nil {
		return nil, invalid("%v.", err).WithHint("Correct the command line; --help lists the flags.")
	}
	places := findPlaces(flags.Env)
	named := cmp.Or(flags.Config, os.Getenv("GANGWAY_CONFIG"))
	doc, found, err := places.readConfig(named)
	if err != nil {
		return nil, err
	}
	settings := &Settings{
		Profile:  policy.Profile(cmp.Or(flags.Profile, doc.Profile, string(policy.Agent))),
		Toolsets: firstGiven(flags.Toolsets, doc.Toolsets, defaultToolsets()),
		Protocol: cmp.Or(flags.Protocol, doc.Protocol, ProtocolAny),
		LogLevel: cmp.Or(flags.LogLevel, doc.LogLevel, "info"),
		Env:      flags.Env, ConfigFile: doc.path, ConfigFound: found, Home: places.home,
		Advisor: doc.Advisor, Commands: doc.Commands, Sandbox: doc.sandbox(places), Uploads: doc.Uploads, Undo: doc.Undo, Jobs: doc.Jobs, Instructions: doc.Instructions,
		Telemetry: doc.Telemetry,
		Agents:    doc.Agents, OAuth: doc.OAuth, Serve: doc.serve(flags.Env, places), preparations: map[string]Preparation{},
	}
	settings.Browser = doc.browser(places)
	settings.Plugins = doc.plugins(places)
	settings.Approval = doc.Approval
	settings.Chat = doc.Chat
	settings.WorkspaceOrder = doc.workspaceOrder()
	settings.Service = doc.service(places)
	settings.takeRole(flags, doc)
	settings.StateDir = cmp.Or(
		places.absolute(cmp.Or(flags.StateDir, os.Getenv("GANGWAY_STATE_DIR")), ""),
		places.absolute(doc.StateDir, filepath.Dir(doc.path)),
		places.stateDir)
	if settings.StateDir == "" {
		return nil, invalid("There is no home directory to keep state in.").WithHint("Set HOME, or pass --state-dir.")
	}
	if settings.WorkerProfiles, err = doc.workerProfiles(flags.NamedWorkerProfiles(), places); err != nil {
		return nil, err
	}
	settings.Rules = doc.rules(append(places.reserved(), settings.StateDir, workspace.WorkEntry(settings.StateDir), doc.path))
	err = settings.chooseWorkspaces(flags.Workspaces, flags.Project, doc, places)
	settings.guardPlugins()
	return settings, err
}

func (f Flags) check() error {
	var badEnv error
	if f.Env != "" {
		badEnv = checkName(f.Env)
	}
	return cmp.Or(checkProfile(f.Profile), checkToolsets(f.Toolsets), checkProtocol(f.Protocol), checkLogLevel(f.LogLevel), checkTaskRole(f.TaskRole), badEnv)
}

// readConfig needs a file that was named to exist. The default one is optional.
func (p places) readConfig(named string) (doc *document, found bool, err error) {
	path := cmp.Or(p.absolute(named, ""), p.configFile())
	doc, err = readDocument(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		if link := brokenLink(path); link != "" {
			return nil, true, invalid("The configuration cannot be read: %s is a link that leads nowhere.", link).WithHint("Mend or remove the link.")
		}
		return emptyDocument(path), false, nil
	}
	return doc, true, err
}

// brokenLink returns the link, if any, that makes path seem absent. Going on
// with the defaults would drop the owner's limits.
func brokenLink(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			if _, err := os.Stat(path); err != nil {
				return path
			}
			break
		}
	}
	return ""
}

func (d *document) rules(reserved []string) workspace.Rules {
	rules := workspace.Rules{
		Secrets: d.Secrets.Deny, SecretExceptions: d.Secrets.Allow,
		Protected: slices.Concat(policy.ProtectedPatterns(), d.Protected.Deny), ProtectedExceptions: d.Protected.Allow,
		Reserved: slices.DeleteFunc(reserved, func(path string) bool { return path == "" }),
	}
	if d.Secrets.Defaults {
		rules.Secrets = slices.Concat(policy.SecretPatterns(), rules.Secrets)
		for _, exception := range policy.SecretExceptions() {
			if !slices.Contains(d.Secrets.Deny, exception) {
				rules.SecretExceptions = append(rules.SecretExceptions, exception)
			}
		}
	}
	return rules
}

func firstGiven(lists ...[]string) []string {
	return lists[slices.IndexFunc(lists, func(list []string) bool { return list != nil })]
}

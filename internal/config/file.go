// Package config reads Gangway's TOML file and settles each setting in the
// order flag, environment, file, default.
package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/tomltext"
)

const maxFileBytes = 1 << 20

// File is the configuration file as written.
type File struct {
	Profile    string               `toml:"profile"`
	Toolsets   []string             `toml:"toolsets"`
	Protocol   string               `toml:"protocol"`
	StateDir   string               `toml:"state_dir"`
	LogLevel   string               `toml:"log_level"`
	Workspaces map[string]Workspace `toml:"workspaces"`
	Commands   map[string]Command   `toml:"commands"`
	Plugins    map[string]Plugin    `toml:"plugins"`
	Secrets    Secrets              `toml:"secrets"`
	Protected  Protected            `toml:"protected"`
	Sandbox    Sandbox              `toml:"sandbox"`
	Undo       Undo                 `toml:"undo"`
	Uploads    Uploads              `toml:"uploads"`
	Jobs       Jobs                 `toml:"jobs"`
	Agents     Agents               `toml:"agents"`
	Browser    Browser              `toml:"browser"`
	Chat       Chat                 `toml:"chat"`
	Approval   Approval             `toml:"approval"`
	Advisor    Advisor              `toml:"advisor"`
	Serve      Serve                `toml:"serve"`
	OAuth      OAuth                `toml:"oauth"`
	Service    Service              `toml:"service"`
	Telemetry  Telemetry            `toml:"telemetry"`
	// WorkerProfiles names an engineering-worker-profiles/1 file.
	WorkerProfiles string `toml:"worker_profiles"`
	// Instructions come before those of every project.
	Instructions string `toml:"instructions"`
}

// Workspace is a [workspaces.ALIAS] table.
type Workspace struct {
	Path        string   `toml:"path"`
	Description string   `toml:"description"`
	ReadOnly    bool     `toml:"read_only"`
	Deny        []string `toml:"deny"`
	Writable    []string `toml:"writable"`
	CopyIn      []string `toml:"copy_in"`
	Setup       []string `toml:"setup"`
}

// Command is a [commands.NAME] table: a command that the owner registered.
type Command struct {
	Argv           []string `toml:"argv"`
	Description    string   `toml:"description"`
	Cwd            string   `toml:"cwd"`
	TimeoutSeconds int      `toml:"timeout_seconds"`
}

// Secrets adjusts which files are hidden below the full profile.
type Secrets struct {
	Defaults bool     `toml:"defaults"`
	Deny     []string `toml:"deny"`
	Allow    []string `toml:"allow"`
}

// Protected adjusts which files cannot be changed below the full profile.
type Protected struct {
	Deny  []string `toml:"deny"`
	Allow []string `toml:"allow"`
}

// Undo bounds the undo journal.
type Undo struct {
	MaxChanges   int   `toml:"max_changes"`
	MaxChangeMiB int64 `toml:"max_change_mib"`
	MaxTotalMiB  int64 `toml:"max_total_mib"`
	MaxAgeDays   int   `toml:"max_age_days"`
}

// Jobs bounds what runs at once, and how long a draft waits.
type Jobs struct {
	MaxPlans           int `toml:"max_plans"`
	MaxCommands        int `toml:"max_commands"`
	CommandSlotSeconds int `toml:"command_slot_seconds"`
	DraftSeconds       int `toml:"draft_seconds"`
}

// document is a parsed file that can still say where each key stands.
type document struct {
	File
	path string
	keys []keyPlace
}

func emptyDocument(path string) *document {
	return &document{path: path, File: File{
		Secrets:   Secrets{Defaults: true},
		Advisor:   defaultAdvisor(),
		Sandbox:   Sandbox{Backend: SandboxAuto, Network: true},
		Undo:      Undo{MaxChanges: 1000, MaxChangeMiB: 256, MaxTotalMiB: 1024, MaxAgeDays: 30},
		Jobs:      Jobs{MaxPlans: 8, MaxCommands: 16, CommandSlotSeconds: 20, DraftSeconds: 24 * 60 * 60},
		Agents:    defaultAgents(),
		Browser:   defaultBrowser(),
		Chat:      defaultChat(),
		Approval:  defaultApproval(),
		OAuth:     DefaultOAuth(),
		Serve:     defaultServe(),
		Service:   defaultService(),
		Telemetry: defaultTelemetry(),
	}}
}

func readDocument(path string) (*document, error) {
	// Opening a FIFO would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != Absolute(os.DevNull) {
		return nil, invalid("%s is not a regular file.", path).WithHint("Name a TOML file.")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, invalid("The configuration cannot be read: %v.", err).WithHint("Check --config and GANGWAY_CONFIG.").WithCause(err)
	}
	defer file.Close()
	doc := emptyDocument(path)
	if err := doc.decode(file, &doc.File); err != nil {
		return nil, err
	}
	return doc, doc.checkValues()
}

// Decode reads another of the owner's TOML files as strictly as the
// configuration. blame words an error that names the line of a key.
func Decode(name string, file io.Reader, target any) (blame func(problem error, key ...string) error, err error) {
	doc := &document{path: name}
	return func(problem error, key ...string) error {
		// A key that is missing is blamed on its table.
		written := key
		for len(written) > 1 && doc.lineOf(written) == 1 {
			written = written[:len(written)-1]
		}
		return doc.errorAt(written, "%s: %v", strings.Join(key, "."), problem)
	}, doc.decode(file, target)
}

func (d *document) decode(file io.Reader, target any) error {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	switch {
	case err != nil:
		return invalid("The configuration cannot be read: %v.", err).WithHint("Check the file's permissions.")
	case len(text) > maxFileBytes:
		return invalid("%s is larger than 1 MiB.", d.path).WithHint("Check that it is the right file.")
	}
	if line, problem := charset.Fault(string(text)); line > 0 {
		return invalid("%s:%d: %s.", d.path, line, problem).WithHint("Choose the encoding UTF-8 in your editor.")
	}
	if err := tomltext.Unmarshal(text, target); err != nil {
		return syntaxError(d.path, text, err)
	}
	d.keys = placeKeys(text)
	return d.checkKeys(reflect.TypeOf(target).Elem())
}

func syntaxError(path string, text []byte, err error) error {
	if errors.Is(err, tomltext.ErrTooManyKeys) {
		return invalid("%s: %v.", path, err).WithHint("Check that it is the right file.")
	}
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		path = fmt.Sprintf("%s:%d", path, line)
		// The parser would name only the first byte of a curly quote or a no-break space.
		if lines := strings.Split(string(text), "\n"); line <= len(lines) && column <= len(lines[line-1]) {
			if r, size := utf8.DecodeRuneInString(lines[line-1][column-1:]); size > 1 {
				err = fmt.Errorf("unexpected character %#U; outside a string, use plain spaces and quotes", r)
			}
		}
	}
	return invalid("%s: %s.", path, strings.TrimPrefix(err.Error(), "toml: ")).
		WithHint(`Correct that line. The file is TOML in UTF-8; write a Windows path in single quotes, as 'C:\src'.`)
}

// checkKeys is stricter than the decoder, which would take "Read_Only" for a
// key and skip what it does not know.
func (d *document) checkKeys(root reflect.Type) error {
	for _, key := range d.keys {
		table := root
		for depth, part := range key.parts {
			if table.Kind() == reflect.Interface {
				break
			}
			if table.Kind() == reflect.Map {
				table = table.Elem()
				continue
			}
			valid := keysOf(table)
			index := slices.Index(valid, part)
			if index < 0 {
				return d.errorAt(key.parts, "unknown key %q; the nearest valid key is %q",
					strings.Join(key.parts[:depth+1], "."), fault.Nearest(part, valid)).
					WithHint("The keys valid there are: %s.", strings.Join(valid, ", "))
			}
			table = table.Field(index).Type
		}
	}
	return nil
}

func keysOf(table reflect.Type) []string {
	var keys []string
	if table.Kind() == reflect.Struct {
		for field := range table.Fields() {
			keys = append(keys, field.Tag.Get("toml"))
		}
	}
	return keys
}

// errorAt blames the line where a key first appears.
func (d *document) errorAt(key []string, format string, args ...any) *fault.Error {
	return invalid("%s:%d: %s.", d.path, d.lineOf(key), fmt.Sprintf(format, args...)).WithHint("Correct that line.")
}

func (d *document) lineOf(key []string) int {
	for _, place := range d.keys {
		if len(place.parts) >= len(key) && slices.Equal(place.parts[:len(key)], key) {
			return place.line
		}
	}
	return 1
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidRequest, "invalid_config", format, args...)
}

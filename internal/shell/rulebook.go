package shell

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/jsontext"
	"gangway/internal/platform/smallfile"
)

const (
	rulesName    = "known-issues.json"
	rulesVersion = 1
	maxRules     = 200
	maxFileBytes = 2 << 20
	// BuiltIn is the source of the rules that come with Gangway.
	BuiltIn = "built-in"
)

//go:embed builtin.json
var builtInJSON []byte

type rulesFile struct {
	Version int    `json:"version"`
	Rules   []Rule `json:"rules"`
}

// Rulebook is the built-in rules and the owner's file. Every command looks at
// the file, so a change reaches running servers at once.
type Rulebook struct {
	Path    string
	builtIn func() []Rule

	mu      sync.Mutex
	content []byte
	owners  []Rule
}

// NewRulebook reads nothing yet.
func NewRulebook(stateDir string) *Rulebook {
	return &Rulebook{Path: filepath.Join(stateDir, rulesName), builtIn: sync.OnceValue(builtInRules)}
}

// builtInRules get both validations from this package's tests and the end-to-end ones.
func builtInRules() []Rule {
	var file rulesFile
	err := json.Unmarshal(builtInJSON, &file)
	for i := range file.Rules {
		rule := &file.Rules[i]
		rule.Source, rule.Status, rule.ValidatorPassed, rule.RecoveryValidated = BuiltIn, Active, true, true
		err = errors.Join(err, rule.compile())
	}
	if err != nil {
		panic(err)
	}
	return file.Rules
}

// List returns every rule. If the owner's file is unusable, the built-in rules come with the error.
func (b *Rulebook) List() ([]Rule, error) {
	_, owners, err := b.read()
	return slices.Concat(b.builtIn(), owners), err
}

func (b *Rulebook) inForce() ([]Rule, error) {
	rules, err := b.List()
	return slices.DeleteFunc(rules, func(r Rule) bool { return r.Status != Active }), err
}

// read returns no content if there is no file.
func (b *Rulebook) read() (content []byte, rules []Rule, err error) {
	switch content, err = smallfile.Read(b.Path, maxFileBytes); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, nil
	case errors.Is(err, smallfile.ErrNotRegular), errors.Is(err, smallfile.ErrTooLarge):
		return nil, nil, unreadable(errors.New("it must be a plain file of at most 2 MiB"))
	case err != nil:
		return nil, nil, fault.FromOS(err, rulesName)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !bytes.Equal(content, b.content) {
		if rules, err = decodeRules(content); err != nil {
			return nil, nil, unreadable(err)
		}
		b.content, b.owners = content, rules
	}
	return content, slices.Clone(b.owners), nil
}

func unreadable(err error) error {
	return fault.New(fault.InvalidRequest, "rules_unreadable", "%s cannot be used: %.300v.", rulesName, err).
		WithHint("Correct or remove that file in the state directory. Until then only the built-in rules apply.")
}

func decodeRules(content []byte) ([]Rule, error) {
	text, err := charset.Of(content).Decode(content)
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, err
	}
	var file rulesFile
	switch err = jsontext.Decode(text, &file); {
	case file.Version > rulesVersion:
		return nil, fmt.Errorf("it has version %d, which needs a newer Gangway", file.Version)
	case err != nil:
		return nil, err
	case file.Version != rulesVersion:
		return nil, fmt.Errorf("version must be %d", rulesVersion)
	}
	return file.Rules, settle(file.Rules)
}

// settle checks the owner's rules, and takes from each what its validations do not cover.
func settle(rules []Rule) error {
	if len(rules) > maxRules {
		return fmt.Errorf("there may be at most %d rules", maxRules)
	}
	for i := range rules {
		rule := &rules[i]
		if err := rule.compile(); err != nil {
			return fmt.Errorf("rule %.64q: %w", rule.ID, err)
		}
		if indexOf(rules, rule.ID) < i {
			return fmt.Errorf("two rules are called %s", rule.ID)
		}
		if rule.Validated != rule.digest() {
			rule.ValidatorPassed, rule.RecoveryValidated, rule.Validated = false, false, ""
		}
		if !rule.ValidatorPassed || !rule.RecoveryValidated {
			rule.Status = Candidate
		}
	}
	return nil
}

func indexOf(rules []Rule, id string) int {
	return slices.IndexFunc(rules, func(r Rule) bool { return r.ID == id })
}

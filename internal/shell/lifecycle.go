package shell

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/filelock"
)

// Add stores a rule as a candidate, which does nothing.
func (b *Rulebook) Add(rule Rule) (Rule, error) {
	rule.Status, rule.ValidatorPassed, rule.RecoveryValidated, rule.Validated = Candidate, false, false, ""
	return rule, b.edit(func(rules []Rule) ([]Rule, error) {
		if indexOf(slices.Concat(b.builtIn(), rules), rule.ID) >= 0 {
			return nil, fault.New(fault.Conflict, "rule_exists", "There is a rule %s already.", rule.ID).WithHint("Choose another id, or remove that rule first.")
		}
		rules = append(rules, rule)
		if err := settle(rules); err != nil {
			return nil, fault.New(fault.InvalidRequest, "invalid_rule", "The rule was not added: %v.", err).WithHint("See gangway rules add --help.")
		}
		return rules, nil
	})
}

// Promote puts a rule in force, if both its validations are recorded.
func (b *Rulebook) Promote(id string) (Rule, error) {
	return b.update(id, func(rule *Rule) error {
		if !rule.ValidatorPassed || !rule.RecoveryValidated {
			return fault.New(fault.Conflict, "rule_not_validated", "%s needs both validations: validator_passed is %t, and recovery_validated is %t.",
				id, rule.ValidatorPassed, rule.RecoveryValidated).WithHint("Run `gangway rules validate %s --run`.", id)
		}
		rule.Status = Active
		return nil
	})
}

// Remove deletes one of the owner's rules.
func (b *Rulebook) Remove(id string) (removed Rule, err error) {
	err = b.edit(func(rules []Rule) ([]Rule, error) {
		at, err := b.own(rules, id)
		if err != nil {
			return nil, err
		}
		removed = rules[at]
		return slices.Delete(rules, at, at+1), nil
	})
	return removed, err
}

// Trial runs shell text as any other command is run, and says how it ended and what it was warned of.
type Trial func(name Name, text string) (Ending, []Warning, error)

// Validate checks a rule against its example and records the result. With a
// trial it also runs the example, for the second validation. A failure is
// recorded too, and takes the rule out of force.
func (s *Set) Validate(id string, trial Trial) (Rule, error) {
	_, rules, err := s.Rules.read()
	if err != nil {
		return Rule{}, err
	}
	at, err := s.Rules.own(rules, id)
	if err != nil {
		return Rule{}, err
	}
	tested := rules[at]
	failure := s.examine(tested)
	passed, recovered := failure == nil, failure == nil && tested.RecoveryValidated
	if passed && trial != nil {
		ending, warnings, err := trial(s.shellFor(tested), tested.Rewrite(tested.Example))
		if err != nil {
			return tested, err
		}
		failure = tested.judge(ending, warnings)
		recovered = failure == nil
	}
	rule, err := s.Rules.update(id, func(rule *Rule) error {
		// If the rule was edited meanwhile, this digest voids both flags.
		rule.ValidatorPassed, rule.RecoveryValidated, rule.Validated = passed, recovered, tested.digest()
		return nil
	})
	if err == nil && failure != nil {
		err = fault.New(fault.ExecutionFailed, "validation_failed", "%s failed its validation: %v.", id, failure).
			WithHint("Remove the rule and add a corrected one.")
	}
	return rule, err
}

// shellFor prefers a shell that is installed.
func (s *Set) shellFor(rule Rule) Name {
	if len(rule.Shells) == 0 {
		return s.Default()
	}
	return rule.Shells[max(0, slices.IndexFunc(rule.Shells, func(name Name) bool { return s.Path(name) != "" }))]
}

// examine is the validator, which runs nothing.
func (s *Set) examine(rule Rule) error {
	name, after := s.shellFor(rule), rule.Rewrite(rule.Example)
	switch {
	case !rule.appliesTo(name, rule.Example):
		return errors.New("command_pattern does not match the example")
	case rule.Mode == Preventive && after == rule.Example:
		return errors.New("it does not change the example")
	case rule.Rewrite(after) != after:
		return errors.New("it would change its own result again, so it also changes commands that are right")
	}
	if fatal := s.preflight(Command{Shell: name, Text: after, Later: true}).fatal; fatal != nil {
		return errors.New("preflight refuses the example, as " + fault.From(fatal).Details.Reason)
	}
	return nil
}

// judge says whether a real run bore the rule out.
func (r Rule) judge(ending Ending, warnings []Warning) error {
	report := Notes{Report: Report{Warnings: warnings}, Watches: []Watch{r.watch()}}.Conclude(ending)
	ended := string(cmp.Or(report.Classification.Code, "cancelled"))
	switch {
	case r.Mode == Preventive && (ending.ExitCode == nil || *ending.ExitCode != 0):
		return errors.New("the rewritten example ended as " + ended)
	case r.Mode == ClassifyOnly && len(report.KnownIssues.Matched) == 0:
		return errors.New("it does not match what the example did, which ended as " + ended)
	}
	return nil
}

func (b *Rulebook) own(rules []Rule, id string) (int, error) {
	at := indexOf(rules, id)
	switch {
	case at >= 0:
		return at, nil
	case indexOf(b.builtIn(), id) >= 0:
		return 0, fault.New(fault.InvalidRequest, "rule_built_in", "%s is built in, and cannot be changed.", id).WithHint("Name a rule that you added.")
	}
	return 0, fault.New(fault.NotFound, "rule_not_found", "There is no rule %.64q.", id).WithHint("`gangway rules list` shows them all.")
}

func (b *Rulebook) update(id string, change func(*Rule) error) (updated Rule, err error) {
	err = b.edit(func(rules []Rule) ([]Rule, error) {
		at, err := b.own(rules, id)
		if err == nil {
			err = cmp.Or(change(&rules[at]), settle(rules))
			updated = rules[at]
		}
		return rules, err
	})
	return updated, err
}

// edit replaces the file whole, one process at a time. It never writes over a file that it cannot read.
func (b *Rulebook) edit(change func([]Rule) ([]Rule, error)) error {
	if err := os.MkdirAll(filepath.Dir(b.Path), 0o700); err != nil {
		return fault.FromOS(err, rulesName)
	}
	release, err := filelock.Take(context.Background(), b.Path+".lock", filelock.Forever)
	if err != nil {
		return fault.FromOS(err, rulesName+".lock")
	}
	defer release()
	old, rules, err := b.read()
	if err != nil {
		return err
	}
	if rules, err = change(rules); err != nil {
		return err
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(rulesFile{Version: rulesVersion, Rules: rules}); err != nil {
		return err
	}
	if old == nil {
		err = atomicfile.WriteNew(b.Path, content.Bytes(), 0o600)
	} else {
		err = atomicfile.Replace(b.Path, old, content.Bytes())
	}
	if err != nil {
		return fault.FromOS(err, rulesName)
	}
	return nil
}

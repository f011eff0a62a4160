package shell

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/ident"
)

// Mode is what a rule may do.
type Mode string

// The modes.
const (
	// Preventive rules rewrite a command's text.
	Preventive Mode = "preventive"
	// ClassifyOnly rules only name an issue on the result.
	ClassifyOnly Mode = "classify_only"
)

// Status is how far a rule got.
type Status string

// The statuses.
const (
	Candidate Status = "candidate"
	Active    Status = "active"
)

// Rule is a known issue.
type Rule struct {
	ID          string `json:"rule_id"`
	IssueCode   string `json:"issue_code"`
	Status      Status `json:"status"`
	Mode        Mode   `json:"mode"`
	Description string `json:"description"`
	Source      string `json:"source"`
	// Hint goes on the result with each hit.
	Hint string `json:"hint,omitempty"`
	Behaviour
	ValidatorPassed   bool `json:"validator_passed"`
	RecoveryValidated bool `json:"recovery_validated"`
	// Validated is the digest of the Behaviour that the two flags are about.
	Validated string `json:"validated_sha256,omitempty"`

	command *regexp.Regexp
}

// Behaviour is the part of a rule that its validations vouch for.
type Behaviour struct {
	// Shells is empty for all.
	Shells         []Name `json:"shells,omitempty"`
	CommandPattern string `json:"command_pattern,omitempty"`
	Replacement    string `json:"replacement,omitempty"`
	// When lists classes and warnings, of which one must apply.
	When          []string `json:"when,omitempty"`
	OutputPattern string   `json:"output_pattern,omitempty"`
	// Example is a command that has the issue.
	Example string `json:"example"`
}

const (
	maxFieldBytes = 1 << 10
	maxHintBytes  = 200
	whenCodes     = `success success_with_stderr timeout command_not_found execution_policy path_not_found module_not_found process_error
		leftover_processes cmd_syntax_in_powershell powershell_syntax_in_cmd unbalanced_double_quote powershell_inline_patch_risk`
)

func isIdentifier(text string) bool {
	return text != "" && len(text) <= 64 && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") == ""
}

// compile checks a rule's form, and makes it ready for use.
func (r *Rule) compile() (err error) {
	switch {
	case !isIdentifier(r.ID) || !isIdentifier(r.IssueCode):
		return errors.New("rule_id and issue_code take 1 to 64 letters, digits and _-. each")
	case r.Status != Candidate && r.Status != Active:
		return errors.New("status must be candidate or active")
	case r.Mode != Preventive && r.Mode != ClassifyOnly:
		return errors.New("mode must be preventive or classify_only")
	case r.Description == "" || strings.TrimSpace(r.Example) == "":
		return errors.New("it needs a description and an example")
	case len(r.Hint) > maxHintBytes || max(len(r.Description), len(r.Source), len(r.CommandPattern), len(r.Replacement), len(r.OutputPattern), len(r.Example)) > maxFieldBytes:
		return fmt.Errorf("a hint takes at most %d bytes, and any other field %d", maxHintBytes, maxFieldBytes)
	case slices.ContainsFunc(r.Shells, func(name Name) bool { return !slices.Contains(allShells(), name) }):
		return fmt.Errorf("shells must be among %v", allShells())
	case slices.ContainsFunc(r.When, func(code string) bool { return !listed(whenCodes, code) }):
		return fmt.Errorf("when must be among %v", strings.Fields(whenCodes))
	case r.Mode == Preventive && (r.CommandPattern == "" || r.OutputPattern != "" || len(r.When) > 0):
		return errors.New("a preventive rule needs command_pattern, and takes neither when nor output_pattern")
	case r.Mode == ClassifyOnly && (r.Replacement != "" || r.CommandPattern == "" && r.OutputPattern == "" && len(r.When) == 0):
		return errors.New("a classify_only rule needs command_pattern, output_pattern or when, and takes no replacement")
	}
	if r.command, err = compilePattern("command_pattern", r.CommandPattern); err == nil {
		_, err = compilePattern("output_pattern", r.OutputPattern)
	}
	return err
}

func compilePattern(field, source string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(source)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", field, err)
	case source != "" && compiled.MatchString(""):
		return nil, fmt.Errorf("%s matches the empty text", field)
	}
	return compiled, nil
}

func (r Rule) digest() string {
	encoded, _ := json.Marshal(r.Behaviour) // It holds only strings.
	return ident.Digest(append(encoded, r.Mode...))
}

func (r Rule) appliesTo(name Name, text string) bool {
	return (len(r.Shells) == 0 || slices.Contains(r.Shells, name)) && r.command.MatchString(text)
}

// Rewrite is text as a preventive rule leaves it. Any other rule leaves it alone.
func (r Rule) Rewrite(text string) string {
	if r.Mode != Preventive {
		return text
	}
	return r.command.ReplaceAllString(text, r.Replacement)
}

func (r Rule) hit() Hit { return Hit{RuleID: r.ID, IssueCode: r.IssueCode, Hint: r.Hint} }

func (r Rule) watch() Watch { return Watch{Hit: r.hit(), When: r.When, OutputPattern: r.OutputPattern} }

// apply lets each preventive rule rewrite the text once, in order, and notes the other rules for later.
func (n *Notes) apply(rules []Rule, name Name, text string) string {
	for _, rule := range rules {
		switch {
		case len(text) > maxTextBytes || !rule.appliesTo(name, text):
		case rule.Mode == ClassifyOnly:
			n.Watches = append(n.Watches, rule.watch())
		// No rewrite may go unreported, so those that a report has no room for are not made.
		case len(n.KnownIssues.Prevented) < maxListed:
			if after := rule.Rewrite(text); after != text {
				hit, from := rule.hit(), changeStart(text, after)
				hit.Before, hit.After = brief(text[from:]), brief(after[from:])
				n.KnownIssues.Prevented, text = append(n.KnownIssues.Prevented, hit), after
			}
		}
	}
	return text
}

// changeStart is a little before the first difference.
func changeStart(before, after string) int {
	const lead = 40
	return charset.RuneStart(before, max(0, charset.CommonPrefix(before, after)-lead))
}

package task

import (
	"cmp"
	"slices"
	"strings"

	"gangway/internal/agent"
	"gangway/internal/fault"
)

// Findings are a principal's answer to a diagnosis task.
type Findings struct {
	Verdict        string `json:"verdict" required:"true" doc:"confirmed or most_likely (with root_cause, minimal_repair), or insufficient_evidence (with remaining_unknowns)"`
	Confidence     string `json:"confidence" required:"true" doc:"high, medium or low"`
	RootCause      string `json:"root_cause,omitempty"`
	MinimalRepair  string `json:"minimal_repair,omitempty"`
	Recommendation string `json:"implementation_recommendation,omitempty" doc:"Who should make the repair"`

	EvidenceRefs         []string `json:"evidence_refs,omitempty"`
	AlternativesRuledOut []string `json:"alternatives_ruled_out,omitempty"`
	RemainingUnknowns    []string `json:"remaining_unknowns,omitempty"`
	ViolatedInvariant    string   `json:"violated_invariant,omitempty"`
	FilesToChange        []string `json:"files_to_change,omitempty"`
	FilesNotToChange     []string `json:"files_not_to_change,omitempty"`
	RequiredValidation   []string `json:"required_validation,omitempty"`
}

func (f *Findings) claims() agent.Claims {
	return agent.Claims{Summary: f.Verdict + ": " + cmp.Or(f.RootCause, strings.Join(f.RemainingUnknowns, "; "))}
}

func (f *Findings) check() error {
	if err := oneOf("verdict", &f.Verdict, "confirmed", "most_likely", "insufficient_evidence"); err != nil {
		return err
	}
	switch undecided := f.Verdict == "insufficient_evidence"; {
	case undecided && blank(strings.Join(f.RemainingUnknowns, "")):
		return badReport("The verdict insufficient_evidence needs an entry in remaining_unknowns.")
	case !undecided && (blank(f.RootCause) || blank(f.MinimalRepair)):
		return badReport("The verdict %s needs root_cause and minimal_repair.", f.Verdict)
	}
	return oneOf("confidence", &f.Confidence, "high", "medium", "low")
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func oneOf(name string, word *string, choices ...string) error {
	if *word = strings.ToLower(*word); !slices.Contains(choices, *word) {
		return badReport("%s must be one of %s.", name, strings.Join(choices, ", "))
	}
	return nil
}

func badReport(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, "invalid_payload", format, args...).WithHint("Correct the report and send it again. The task is still yours.")
}

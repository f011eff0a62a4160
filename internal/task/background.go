package task

// Background informs a worker. Gangway enforces none of it.
type Background struct {
	ParentIntent           string   `json:"parent_intent,omitempty"`
	Risk                   string   `json:"risk,omitempty"`
	ValidationRequirements []string `json:"validation_requirements,omitempty"`
	ContextFiles           []string `json:"context_files,omitempty"`
	KnowledgeRefs          []string `json:"knowledge_refs,omitempty"`
	Constraints            []string `json:"constraints,omitempty"`

	DesiredOutcome      string   `json:"desired_outcome,omitempty"`
	ConfirmedFacts      []string `json:"confirmed_facts,omitempty"`
	EvidenceRefs        []string `json:"evidence_refs,omitempty"`
	DisprovedHypotheses []string `json:"disproved_hypotheses,omitempty"`
	OpenQuestions       []string `json:"open_questions,omitempty"`
}

// notes are the fields that have no place of their own in a brief.
func (b Background) notes() (notes []string) {
	add := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				notes = append(notes, label+": "+text)
			}
		}
	}
	add("Intent", b.ParentIntent)
	add("Risk", b.Risk)
	add("Desired outcome", b.DesiredOutcome)
	add("Confirmed", b.ConfirmedFacts...)
	add("Evidence", b.EvidenceRefs...)
	add("Disproved", b.DisprovedHypotheses...)
	add("Open question", b.OpenQuestions...)
	return notes
}

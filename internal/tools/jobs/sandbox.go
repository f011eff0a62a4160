package jobs

import "gangway/internal/job"

// hintedBytes is how much of the end of each stream is searched for a refusal.
const hintedBytes = 8 << 10

// sandboxNote says what the sandbox did to a job, and what the owner can change.
func (h handlers) sandboxNote(j job.Job, output job.Output) string {
	switch {
	case j.Unchecked:
		return "A protected file that the command made may still be in place: tell the owner before anyone runs git or opens the project."
	case len(j.SetAside) > 0:
		return "Commands may not create or change protected files, so these were renamed to NAME.set-aside-*. " +
			"If git tracks one, it now looks deleted: do not commit that. The owner can list one under [protected] allow."
	}
	end := func(text string) string { return text[max(0, len(text)-hintedBytes):] }
	text := end(output.Stderr.Text)
	if j.Status == job.Failed || output.Terminal {
		text += "\n" + end(output.Stdout.Text)
	}
	return h.engine.Confiner.Hint(j.Sandbox, text)
}

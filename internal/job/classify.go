package job

import "gangway/internal/shell"

// ending is an outcome as the classifier sees it, with the end of what was
// written from these offsets on. Output that cannot be read counts as none.
func (s spool) ending(outcome Outcome, stdoutFrom, stderrFrom int64) shell.Ending {
	tail := func(stream storedStream, from int64) string {
		text, _ := stream.read(max(from, stream.size-shell.TailBytes), shell.TailBytes)
		return string(text)
	}
	stdout, stderr, _ := s.streams()
	ending := outcome.silentEnding()
	ending.Stdout, ending.Stderr = tail(stdout, stdoutFrom), tail(stderr, stderrFrom)
	return ending
}

func (o Outcome) silentEnding() shell.Ending {
	return shell.Ending{ExitCode: o.ExitCode, TimedOut: o.Status == TimedOut, StartFailed: o.Reason == StartFailed, Leftovers: o.Leftovers > 0}
}

// Ending is how a job of one command ended.
func (e *Engine) Ending(j Job) shell.Ending { return e.spool(j.ID).ending(j.Outcome, 0, 0) }

// advice is what was known of a job's commands before they ran.
func advice(steps []Step) (report shell.Report) {
	for _, step := range steps {
		report.Add(step.Notes.Report)
	}
	return report
}

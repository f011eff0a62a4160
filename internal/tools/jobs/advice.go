package jobs

import (
	"gangway/internal/job"
	"gangway/internal/plainjson"
	"gangway/internal/shell"
)

// shownReport is what a result says about a job's commands. It takes its room from the output's.
func shownReport(j job.Job, selection *job.Selection) shell.Report {
	report := j.Shell
	// The status says as much.
	if report.Classification.Code == shell.Success {
		report.Classification = shell.Classification{}
	}
	selection.Budget = min(selection.Budget, outputBudget-plainjson.Size(report))
	return report
}

package cli

import (
	"cmp"
	"fmt"
	"time"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/health"
	"gangway/internal/remote/link"
)

// linkStatus is nil on a machine that has no gateway.
func linkStatus(stateDir string) *link.Status {
	status, err := link.ReadStatus(stateDir)
	if err != nil {
		return &link.Status{State: link.Stopped, Problem: fault.From(err)}
	}
	return status
}

func describeLink(status *link.Status) string {
	text := string(status.State)
	if !status.Since.IsZero() {
		text += " since " + status.Since.Local().Format(time.DateTime)
	}
	if status.Gateway != "" {
		text += fmt.Sprintf(" (%s at %s)", cmp.Or(status.Machine, "not enrolled"), status.Gateway)
	}
	if status.Problem != nil {
		text += ": " + status.Problem.Message
	}
	return charset.Visible(text)
}

// linkChecks dials nothing: a second link would displace the one in use.
func linkChecks(stateDir string) []health.Check {
	status := linkStatus(stateDir)
	if status == nil {
		return nil
	}
	check := health.Check{Name: "link", Status: health.Warn, Detail: describeLink(status), Local: charset.Visible(status.Cause)}
	switch {
	case status.Problem != nil:
		check.Remedy = charset.Visible(status.Problem.Hint)
		if status.State == link.Connecting {
			check.Status = health.Fail
		}
	case status.State == link.Stopped:
		check.Remedy = "Run `gangway connect " + status.Gateway + "`, or have `gangway service` run it."
	case status.Plain:
		check.Remedy = "The link has no TLS. Use an https:// URL unless the network is encrypted."
	case status.State == link.Connected:
		check.Status = health.OK
	}
	return []health.Check{check}
}

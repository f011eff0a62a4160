package dashboard

import (
	"net/http"

	"gangway/internal/dashboard/view"
	"gangway/internal/shell"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

func (s *source) leases(r *http.Request, page *view.Page) error {
	s.catchUp(r.Context())
	writers, err := s.Leases.List(r.Context())
	if err != nil {
		return err
	}
	body := &view.Leases{}
	for _, held := range writers {
		row := view.Lease{
			Path: held.Path, Holder: linkTo(held.Holder), Job: linkTo(held.Job), Trace: traceLink(held.Span.TraceID), Status: "held",
			Account: accountName(held.Authority.Account), Since: held.Since, Doubt: held.Doubt,
		}
		if held.Doubt != "" {
			row.Status, row.Command = "in_doubt", s.command("lease clear", shell.Word(held.Holder))
		}
		body.Writers = append(body.Writers, row)
	}
	claims, err := s.Leases.AllClaims(r.Context())
	body.Claims = each(claims, claimRow)
	page.Name, page.Body = view.LeasesPage, body
	return err
}

func claimRow(claim store.Lease) view.Lease {
	row := view.Lease{
		Path: claim.Path, Holder: linkTo(claim.Holder), Trace: traceLink(claim.Span.TraceID), Status: "held",
		Account: accountName(claim.Account), Since: claim.CreatedAt, ExpiresAt: claim.ExpiresAt,
	}
	if claim.Stale {
		row.Status, row.Doubt = telemetry.Stale, "The process that claimed it has died. It lasts until it expires."
	}
	return row
}

package dashboard

import (
	"context"
	"net/http"
	"slices"

	"gangway/internal/dashboard/view"
	"gangway/internal/lease"
	"gangway/internal/shell"
	"gangway/internal/store"
)

func (s *source) leases(r *http.Request, page *view.Page) error {
	ctx := r.Context()
	s.catchUp(ctx)
	standing, err := s.Leases.List(ctx)
	if err != nil {
		return err
	}
	writers, err := s.Ledger.Leases(ctx, false)
	if err != nil {
		return err
	}
	body := &view.Leases{}
	for _, held := range writers {
		row := s.leaseRow(ctx, held, "held")
		if i := slices.IndexFunc(standing, func(l lease.Standing) bool { return l.Token == held.Token }); i >= 0 && standing[i].Doubt != "" {
			row.Status, row.Doubt, row.Command = "in_doubt", standing[i].Doubt, s.command("lease clear", shell.Word(held.Holder))
		}
		body.Writers = append(body.Writers, row)
	}
	claims, err := s.Ledger.Leases(ctx, true)
	body.Claims = each(claims, func(held store.Lease) view.Lease { return s.leaseRow(ctx, held, "claimed") })
	page.Name, page.Body = view.LeasesPage, body
	return err
}

func (s *source) leaseRow(ctx context.Context, held store.Lease, status view.Status) view.Lease {
	return view.Lease{
		Path: held.Path, Holder: linkTo(held.Holder), Job: linkTo(held.Job), Trace: s.traceOf(ctx, held.CallID), Status: status,
		Account: accountName(held.Account), Since: held.CreatedAt, ExpiresAt: held.ExpiresAt,
	}
}

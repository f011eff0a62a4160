package dashboard

import (
	"context"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"

	"gangway/internal/app"
	"gangway/internal/dashboard/view"
	"gangway/internal/remote/gateway"
	"gangway/internal/remote/link"
)

func (s *source) machines(r *http.Request, page *view.Page) (err error) {
	host, _ := os.Hostname() // It is then left out.
	body := &view.Machines{Local: facts(
		fact("Name", host), fact("System", runtime.GOOS+"/"+runtime.GOARCH), fact("Version", app.Version()),
		fact("Profile", string(s.Settings.Profile)), fact("Toolsets", strings.Join(s.Settings.Toolsets, ", ")),
	)}
	for _, w := range s.Workspaces.All() {
		body.Local = append(body.Local, code("Workspace "+w.Alias, w.Dir))
	}
	uplink, err := link.ReadStatus(s.Settings.StateDir)
	if err != nil {
		return err
	}
	if uplink != nil {
		body.UplinkStatus = view.Status(uplink.State)
		body.Uplink = facts(code("Gateway", uplink.Gateway), fact("Known there as", uplink.Machine), moment("Since", uplink.Since))
		if uplink.Problem != nil {
			body.Uplink = append(body.Uplink, fact("Problem", uplink.Problem.Message))
		}
	}
	body.Fleet, err = s.fleet(r.Context())
	page.Name, page.Body = view.MachinesPage, body
	return err
}

func (s *source) fleet(ctx context.Context) (fleet []view.Machine, _ error) {
	records := gateway.NewRecords(s.accounts)
	machines, err := records.List(ctx)
	if err != nil || len(machines) == 0 {
		return nil, err
	}
	states, err := records.States(ctx, machines)
	if err != nil {
		return nil, err
	}
	accounts, err := s.accounts.Accounts(ctx)
	for i, m := range machines {
		shown := view.Machine{
			Name: m.Name, Status: view.Status(states[i]), OS: m.Hello.OS, Version: m.Hello.Version, Profile: string(m.Hello.Profile), SeenAt: m.SeenAt,
		}
		for _, w := range m.Hello.Workspaces {
			shown.Workspaces = append(shown.Workspaces, w.Alias)
		}
		// A grant outlasts the account that it was made to.
		for _, account := range accounts {
			if slices.Contains(m.Grants, account.ID) {
				shown.Grants = append(shown.Grants, account.Name)
			}
		}
		fleet = append(fleet, shown)
	}
	return fleet, err
}

package lease

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/workspace"
)

// MaxClaims is for one account.
const MaxClaims = 300

// UntilReleased is the lifetime of a claim that time does not end. Its holder outlives the server, so it never goes stale.
const UntilReleased time.Duration = 0

// Claim is a worker's word that it is changing a path. It stops no write.
type Claim struct {
	// Path is relative to the workspace, and covers all that is below it.
	Path string `json:"path"`
	// Holder is empty if the caller does not cover it.
	Holder    string    `json:"holder,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Stale says that the server which made it has died.
	Stale bool `json:"stale,omitempty"`
}

// Claimant is who claims or releases.
type Claimant struct {
	View   *workspace.View
	Holder string
	// Shared says that the holder is the same worker under every account.
	Shared bool
	CallID string
	Covers func(policy.Authority) bool
}

// ChatHolder is the name under which a chat agent holds claims.
func ChatHolder(agent string) string { return "chat:" + agent }

func (c Claimant) holds(claim store.Lease) bool {
	return claim.Holder == c.Holder && (c.Shared || claim.Account == c.View.Caller().Account) && c.Covers(claim.Authority)
}

// Claim takes or renews all of paths, or none if another holder's claim overlaps one.
func (l *Leases) Claim(ctx context.Context, by Claimant, paths []workspace.Path, lifetime time.Duration) error {
	wanted := map[string]workspace.Path{}
	for _, p := range paths {
		wanted[policy.Fold(p.Abs)] = p
	}
	if err := l.Recorder.Hold(); err != nil {
		return err
	}
	l.claimed.Store(true)
	return l.edit(ctx, true, func(e *edit) error {
		count := len(wanted)
		for _, claim := range e.Present {
			_, again := wanted[policy.Fold(claim.Path)]
			index := slices.IndexFunc(paths, func(p workspace.Path) bool { return overlap(p.Abs, claim.Path) })
			switch own := by.holds(claim); {
			case index >= 0 && !own:
				return claimed(paths[index], claim, by)
			case again:
				if err := e.drop(claim.Token, renewed); err != nil {
					return err
				}
			case claim.Account == by.View.Caller().Account:
				count++
			}
		}
		if count > MaxClaims {
			return fault.New(fault.LimitExceeded, "too_many_claims", "An account may hold %d claims.", MaxClaims).WithHint("Claim folders instead of their files, or release some.")
		}
		var expiry time.Time
		var bootID string
		if lifetime != UntilReleased {
			expiry, bootID = time.Now().Add(lifetime), l.Recorder.BootID()
		}
		for _, p := range wanted {
			claim := store.Lease{Advisory: true, Path: p.Abs, Holder: by.Holder, CallID: by.CallID, BootID: bootID, Authority: by.View.Authority(p), ExpiresAt: expiry}
			if _, err := e.add(claim); err != nil {
				return err
			}
		}
		return nil
	})
}

func claimed(p workspace.Path, claim store.Lease, by Claimant) error {
	holder := "another caller"
	if by.Covers(claim.Authority) {
		holder = claim.Holder
	}
	until := "it is released"
	if !claim.ExpiresAt.IsZero() {
		until = claim.ExpiresAt.UTC().Format(time.RFC3339)
	}
	return fault.New(fault.Conflict, "path_claimed", "%q overlaps a claim of %s, until %s. Nothing was claimed.", p, holder, until).
		WithHint("Work on other paths, or wait for the release. If the claim is yours, send its holder.").WithPath(p.String())
}

// Unclaim ends the holder's claims at or below paths, and counts them.
func (l *Leases) Unclaim(ctx context.Context, by Claimant, paths []workspace.Path) (count int, err error) {
	return l.dropClaims(ctx, released, func(claim store.Lease) bool {
		return by.holds(claim) && slices.ContainsFunc(paths, func(p workspace.Path) bool { return holds(p.Abs, claim.Path) })
	})
}

// UnclaimAll ends a holder's claims in every workspace, and counts them.
func (l *Leases) UnclaimAll(ctx context.Context, holder string) (count int, err error) {
	return l.dropClaims(ctx, released, func(claim store.Lease) bool { return claim.Holder == holder })
}

// DropClaims ends the claims of the chosen accounts or calls.
func (l *Leases) DropClaims(ctx context.Context, chosen func(account, callID string) bool) error {
	_, err := l.dropClaims(ctx, revoked, func(claim store.Lease) bool { return chosen(claim.Account, claim.CallID) })
	return err
}

func (l *Leases) dropClaims(ctx context.Context, why string, chosen func(store.Lease) bool) (count int, err error) {
	err = l.edit(ctx, true, func(e *edit) error {
		for _, claim := range e.Present {
			if !chosen(claim) {
				continue
			}
			if err := e.drop(claim.Token, why); err != nil {
				return err
			}
			count++
		}
		return nil
	})
	return count, err
}

// Claims lists, by path, those that touch a view's workspace, whichever workspace they were made in.
func (l *Leases) Claims(ctx context.Context, view *workspace.View, covers func(policy.Authority) bool) ([]Claim, error) {
	all, err := l.AllClaims(ctx)
	root, claims := view.Workspace().Dir, []Claim{}
	for _, claim := range all {
		if !overlap(root, claim.Path) || view.Hidden(claim.Path) {
			continue
		}
		shown := Claim{Path: ".", Stale: claim.Stale, ExpiresAt: claim.ExpiresAt.UTC().Truncate(time.Second)}
		if name, inside := workspace.Within(root, claim.Path); inside {
			shown.Path = name
		}
		if covers(claim.Authority) {
			shown.Holder = claim.Holder
		}
		claims = append(claims, shown)
	}
	slices.SortStableFunc(claims, func(a, b Claim) int { return strings.Compare(a.Path, b.Path) })
	return claims, err
}

// AllClaims lists every caller's claims, oldest first. On the way it records those that have expired or gone stale.
func (l *Leases) AllClaims(ctx context.Context) ([]store.Lease, error) {
	claims, err := l.ledger.Leases(ctx, true)
	if err != nil {
		return nil, err
	}
	alive := map[string]bool{"": true}
	var dead []string
	for _, claim := range claims {
		if _, known := alive[claim.BootID]; !known {
			if alive[claim.BootID] = telemetry.Alive(filepath.Dir(l.dir), claim.BootID); !alive[claim.BootID] {
				dead = append(dead, claim.BootID)
			}
		}
	}
	if expired, err := l.ledger.HasExpiredLeases(ctx); err != nil || !expired && len(dead) == 0 {
		return claims, err
	}
	// Whoever can write the ledger records it, and the claims can be read meanwhile.
	_ = l.edit(ctx, true, func(e *edit) error {
		for _, bootID := range dead {
			lost, err := e.Disown(bootID, true)
			if err != nil {
				return err
			}
			e.note(telemetry.Stale, lost...)
		}
		return nil
	})
	return l.ledger.Leases(ctx, true)
}

// Close leaves this process's claims to their expiry, so that its exit is not taken for a crash.
func (l *Leases) Close() error {
	if !l.claimed.Load() {
		return nil
	}
	return l.edit(context.Background(), true, func(e *edit) error {
		_, err := e.Disown(l.Recorder.BootID(), false)
		return err
	})
}

package config

import (
	"fmt"
	"slices"
)

// Approval says which remote calls wait for a person at this machine.
type Approval struct {
	Remote        []string `toml:"remote"`
	WaitSeconds   int      `toml:"wait_seconds"`
	ExpirySeconds int      `toml:"expiry_seconds"`
}

func defaultApproval() Approval { return Approval{WaitSeconds: 20, ExpirySeconds: 600} }

func (a Approval) check(check func(err error, key ...string)) {
	for _, kind := range a.Remote {
		known := slices.Contains([]string{"writes", "commands", "browser", "desktop"}, kind)
		check(require(known, fmt.Sprintf("%q is not writes, commands, browser or desktop", kind)), "approval", "remote")
	}
	check(between(a.WaitSeconds, 0, 30), "approval", "wait_seconds")
	check(between(a.ExpirySeconds, 1, 86400), "approval", "expiry_seconds")
}

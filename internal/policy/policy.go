// Package policy says who may do what: profiles, effects, and the authority
// that stored work carries.
package policy

import (
	"fmt"
	"slices"
)

// Profile is a level of authority. Each includes those before it.
type Profile string

// The profiles, weakest first.
const (
	Review Profile = "review"
	Edit   Profile = "edit"
	Agent  Profile = "agent"
	Full   Profile = "full"
)

// Profiles lists every profile, weakest first.
func Profiles() []Profile { return []Profile{Review, Edit, Agent, Full} }

// ParseProfile checks a profile's name.
func ParseProfile(name string) (Profile, error) {
	if profile := Profile(name); slices.Contains(Profiles(), profile) {
		return profile, nil
	}
	return "", fmt.Errorf("unknown profile %q: use review, edit, agent or full", name)
}

// Includes reports whether p grants all that other does. A profile that this
// binary does not know grants nothing and is included in nothing.
func (p Profile) Includes(other Profile) bool {
	needed := slices.Index(Profiles(), other)
	return needed >= 0 && slices.Index(Profiles(), p) >= needed
}

// Narrow returns the weaker of two profiles.
func (p Profile) Narrow(ceiling Profile) Profile {
	if p.Includes(ceiling) {
		return ceiling
	}
	return p
}

// Role is the name of the account role that holds this profile.
func (p Profile) Role() string {
	switch p {
	case Review:
		return "reviewer"
	case Edit:
		return "editor"
	case Agent:
		return "operator"
	case Full:
		return "owner"
	}
	return ""
}

// ParseRole returns the profile that a role holds.
func ParseRole(role string) (Profile, error) {
	if i := slices.IndexFunc(Profiles(), func(p Profile) bool { return p.Role() == role }); i >= 0 {
		return Profiles()[i], nil
	}
	return "", fmt.Errorf("unknown role %.40q: use reviewer, editor, operator or owner", role)
}

// Effect is the most that a tool can do.
type Effect string

// The effects, weakest first.
const (
	Read    Effect = "read"
	Write   Effect = "write"
	Execute Effect = "execute"
)

// Needs is the weakest profile that may cause the effect.
func (e Effect) Needs() Profile {
	switch e {
	case Read:
		return Review
	case Write:
		return Edit
	case Execute:
		return Agent
	}
	return Full
}

// LocalAccount is the account of whoever reaches Gangway over stdio or from a
// terminal: the operating-system user.
const LocalAccount = "local"

// Caller is who makes a call.
type Caller struct {
	// Account is an account's id, or [LocalAccount].
	Account string  `json:"account"`
	Profile Profile `json:"profile"`
	// Remote says that the caller logged in, and so is no person at this machine.
	Remote bool `json:"remote,omitempty"`
	// Epoch is that of a remote caller's account when it logged in.
	Epoch uint64 `json:"epoch,omitempty"`
}

// Revocation ends all that an account began before an epoch.
type Revocation struct {
	Account string `json:"account"`
	Epoch   uint64 `json:"epoch"`
}

// Authority is what stored work, such as a job or an undo entry, was allowed
// when it was accepted. Touching that work takes at least as much.
type Authority struct {
	Account string  `json:"account"`
	Profile Profile `json:"profile"`
	// Workspace is the workspace's folder, because servers that share a
	// ledger may know it under different aliases.
	Workspace string `json:"workspace"`
}

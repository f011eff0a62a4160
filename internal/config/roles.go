package config

import (
	"cmp"
	"slices"
)

// The values of --task-role: which side of delegation a server offers.
const (
	RoleOwner     = "owner"
	RoleJunior    = "junior"
	RolePrincipal = "principal"
)

func checkTaskRole(name string) error {
	return checkChoice("task role", name, RoleOwner, RoleJunior, RolePrincipal)
}

func (s *Settings) takeRole(flags Flags, doc *document) {
	s.TaskRole = cmp.Or(flags.TaskRole, RoleOwner)
	s.ToolsetsChosen = flags.Toolsets != nil || doc.Toolsets != nil || flags.TaskRole != ""
	if flags.TaskRole != "" && !slices.Contains(s.Toolsets, "agents") {
		s.Toolsets = append(slices.Clip(s.Toolsets), "agents")
	}
}

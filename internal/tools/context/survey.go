package context

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/project"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

// place is embedded in the input of every tool that looks at a project.
type place struct {
	Path string `json:"path"`
	tool.InWorkspace
}

// survey is a project, narrowed to what one caller can use.
type survey struct {
	*project.Project
	view  *workspace.View
	tools []string
}

// caveats is embedded in every result that is made from a survey.
type caveats struct {
	Problems []project.Problem `json:"problems,omitempty"`
	Omitted  omissions         `json:"omitted,omitempty"`
}

func (s Server) survey(ctx context.Context, call *tool.Call, at place) (survey, error) {
	view, err := call.View(at.Workspace)
	if err != nil {
		return survey{}, err
	}
	found, err := project.Scan(ctx, view, at.Path, s.Settings.Home)
	if err != nil {
		return survey{}, err
	}
	if text := s.Settings.Instructions; text != "" {
		found.Instructions = slices.Insert(found.Instructions, 0, project.Instruction{Path: "(configuration)", Content: text})
	}
	if found.Commands = append(s.registered(call.Caller), found.Commands...); !s.offers(call.Caller, "run_command") {
		found.Commands = nil
	}
	return survey{found, view, s.toolNames(call.Caller)}, nil
}

// registered shows argv only to an owner: it is configuration, and may hold a token.
func (s Server) registered(caller policy.Caller) (commands []project.Command) {
	for _, name := range slices.Sorted(maps.Keys(s.Settings.Commands)) {
		command := project.Command{Name: name, Description: s.Settings.Commands[name].Description}
		if command.Description == "" && caller.Profile == policy.Full {
			command.Description = fmt.Sprintf("%.120s", fmt.Sprintf("%q", s.Settings.Commands[name].Argv))
		}
		commands = append(commands, command)
	}
	return commands
}

func (s survey) caveats() caveats {
	omitted := omissions{}
	return caveats{fit(omitted, "problems", s.Problems, problemsBudget), omitted}
}

// refresh lets a caller skip the instructions that it already has.
type refresh struct {
	Fingerprint string `json:"fingerprint"`
	Unchanged   bool   `json:"unchanged,omitempty"`
}

func (s survey) refresh(known string) refresh {
	hash := sha256.New()
	static, _ := plainjson.Marshal([]any{s.Instructions, s.Skills, s.Commands, s.tools}) // Only strings and booleans.
	hash.Write(static)
	for _, skill := range s.Skills {
		fmt.Fprintf(hash, "%t %d %s", skill.Unlisted, len(skill.Body), skill.Body)
	}
	fingerprint := hex.EncodeToString(hash.Sum(nil)[:12])
	return refresh{fingerprint, fingerprint == known}
}

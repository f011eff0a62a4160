package context

import (
	"context"
	"slices"

	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/project"
	"gangway/internal/search"
	"gangway/internal/tool"
)

const (
	skillTextBudget  = 40 << 10
	skillFilesBudget = 12 << 10
)

type loadSkillInput struct {
	Skill    string `json:"skill" required:"true" doc:"Name or path"`
	MaxFiles int    `json:"max_files" default:"200" min:"1" max:"500"`
	place
}

// skillText is a skill with its instructions. If they are cut, read_file has the rest.
type skillText struct {
	project.Skill
	Content   string `json:"content"`
	Truncated bool   `json:"truncated,omitempty"`
}

func textOf(skill project.Skill, budget int) skillText {
	text, cut := clip(skill.Body, budget-plainjson.Size(skill))
	return skillText{skill, text, cut || skill.Cut}
}

type loadSkillOutput struct {
	skillText
	Files []string `json:"files,omitempty"`
	caveats
}

func (s Server) loadSkill() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "load_local_skill",
		Description: "Get a skill's instructions and the paths of its other files. Runs nothing.",
		Toolset:     tool.Context, Effect: policy.Read,
	}, func(ctx context.Context, call *tool.Call, in loadSkillInput) (loadSkillOutput, error) {
		found, err := s.survey(ctx, call, in.place)
		if err != nil {
			return loadSkillOutput{}, err
		}
		skill, err := found.FindSkill(found.view, in.Skill)
		if err != nil {
			return loadSkillOutput{}, err
		}
		scope := search.Scope{View: found.view, Root: skill.Dir, Exclude: []string{"SKILL.md"}}
		files, count, err := listNames(ctx, scope, false, in.MaxFiles)
		if err != nil {
			return loadSkillOutput{}, err
		}
		found.Problems = slices.DeleteFunc(found.Problems, func(p project.Problem) bool { return p.Path != skill.Path })
		out := loadSkillOutput{skillText: textOf(skill, skillTextBudget), caveats: found.caveats()}
		if out.Files = fit(out.Omitted, "files", files, skillFilesBudget); count > len(files) {
			out.Omitted["files"] += count - len(files)
		}
		return out, nil
	})
}

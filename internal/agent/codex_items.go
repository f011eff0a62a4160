package agent

import "strings"

// codexItem is a step of a turn. The app-server and exec spell the same things differently.
type codexItem struct {
	ID, Type, Status string
	Text, Delivery   string
	Questions        []struct {
		Title   string
		Options []string
	}
	Command      string
	ExitCode     *int
	ExecExitCode *int `json:"exit_code"`
	Changes      []codexChange
	Tool         string
}

type codexChange struct {
	Path, Diff string
	Kind       struct {
		MovePath string `json:"move_path"`
	}
}

func (i codexItem) kind() string { return strings.ToLower(strings.ReplaceAll(i.Type, "_", "")) }

func (i codexItem) isMessage() bool { return i.kind() == "agentmessage" }

func (i codexItem) fileChanges() (changes []FileChange) {
	for _, change := range i.Changes {
		changes = append(changes, FileChange{change.Path, change.Diff})
		if change.Kind.MovePath != "" {
			changes = append(changes, FileChange{Path: change.Kind.MovePath})
		}
	}
	return changes
}

func (s *session) reportCodexItem(item codexItem, completed bool) {
	var event Event
	switch item.kind() {
	case "agentmessage":
		if completed && item.Text != "" {
			s.emit(Event{Type: AgentMessage, Text: item.Text})
		}
		return
	case "commandexecution":
		event = Event{Type: CommandStarted, Command: item.Command}
	case "filechange":
		event.Type = FileChangeStarted
		for _, change := range item.fileChanges() {
			event.Paths = append(event.Paths, change.Path)
		}
	case "mcptoolcall", "dynamictoolcall", "collabagenttoolcall", "collabtoolcall":
		event = Event{Type: ToolStarted, Tool: item.Tool}
	case "websearch", "imageview", "imagegeneration":
		event = Event{Type: ToolStarted, Tool: item.Type}
	default:
		return
	}
	if completed {
		status := Succeeded
		if item.Status == Failed || item.Status == Declined {
			status = item.Status
		}
		event = event.completed(status)
		if event.ExitCode = item.ExitCode; event.ExitCode == nil {
			event.ExitCode = item.ExecExitCode
		}
	}
	s.emit(event)
}

package worker

import (
	"slices"
	"strings"

	"gangway/internal/agent"
)

// ReadManifest checks an engineering-cli-adapter/1 file. Each defect names the file and the field.
func ReadManifest(path string) (_ *agent.CLIManifest, defects []string) {
	top := open(path).table("schema", "id", "name", "adapter", "command", "arguments", "working_directory",
		"prompt", "result", "process", "protocol_mode", "capabilities", "metadata")
	top.get("schema").needed().oneOf(agent.ManifestSchema)
	top.get("adapter").needed().oneOf(agent.GenericCLI)
	m := &agent.CLIManifest{
		ID: top.get("id").needed().word(), Name: top.get("name").needed().word(), Command: top.get("command").needed().word(),
		WorkingDirectory: checkVariables(top.get("working_directory").needed(), value.word),
		WrapPrompt:       top.get("protocol_mode").oneOf("native", "prompt-wrapper") == "prompt-wrapper",
	}
	for _, argument := range top.get("arguments").needed().list() {
		m.Arguments = append(m.Arguments, checkVariables(argument, value.text))
	}
	top.get("capabilities").table()
	top.get("metadata").table()

	prompt := top.get("prompt").needed().table("transport", "format", "argument")
	prompt.get("format").needed().oneOf(agent.WorkerProtocol)
	if prompt.get("transport").needed().oneOf("stdin", "file") == "file" {
		m.PromptArgument = prompt.get("argument").needed().word()
	}
	readResult(top.get("result").needed().table("source", "format", "strategy", "final_event", "path"), m)

	process := top.get("process").needed().table("shell", "success_exit_codes")
	if shell := process.get("shell").needed(); shell.flag(false) {
		shell.blame("must be false: name the shell as the command instead")
	}
	for _, code := range process.get("success_exit_codes").needed().list() {
		m.SuccessExitCodes = append(m.SuccessExitCodes, code.integer())
	}
	return m, top.doc.defects
}

func readResult(result table, m *agent.CLIManifest) {
	source, format := result.get("source").needed().oneOf("stdout", "file"), result.get("format").needed().oneOf("json", "jsonl")
	result.get("strategy").oneOf("last-json-object")
	switch {
	case source == "file":
		m.ResultPath = checkVariables(result.get("path").needed(), value.word)
	case source == "stdout" && format == "json":
		result.get("strategy").needed()
	case source == "stdout" && format == "jsonl":
		result.get("final_event").needed()
	}
	if event := result.get("final_event"); format == "jsonl" && event.given() {
		fields := event.table()
		m.FinalEvent = &agent.FinalEvent{Field: fields.get("field").needed().word(), Equals: fields.get("equals").needed().word()}
	}
}

func checkVariables(v value, read func(value) string) string {
	text := read(v)
	for rest := text; ; {
		_, opened, _ := strings.Cut(rest, "${")
		name, after, closed := strings.Cut(opened, "}")
		if !closed {
			return text
		}
		if rest = after; name != "" && !slices.Contains(agent.ManifestVariables(), name) {
			v.blame("${%.64s} is not one of the variables %s", name, strings.Join(agent.ManifestVariables(), ", "))
		}
	}
}

package harness

import "encoding/json"

// talkerScript stands in for an agent that speaks Claude Code's stream-json. It runs
// the shell text in its goal, and then finishes. The text may use hold, and:
//
//	say TEXT         an agent's message
//	use TOOL INPUT   asks for leave to use a tool, and waits for $answer
//	hear             waits for a steering message, which is then $heard
//	finish TEXT      gives the result, and exits
const talkerScript = holdFunction + `read -r prompt
say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }
ask() { printf '{"type":"control_request","request_id":"r%s","request":{"subtype":"can_use_tool","tool_name":"%s","input":%s}}\n' "$((n+=1))" "$1" "$2"; }
use() { ask "$@"; read -r answer || exit 0; }
hear() {
  read -r heard || exit 0
  printf '{"type":"command_lifecycle","state":"started","command_uuid":"%s"}\n' "$(printf %s "$heard" | sed 's/.*"uuid":"\([^"]*\).*/\1/')"
}
finish() { printf '{"type":"result","result":"%s"}\n' "$1"; exit 0; }
echo '{"type":"system","subtype":"init","session_id":"talk-1"}'
eval "$(printf %s "$prompt" | sed -n 's/.*script:\([A-Za-z0-9+\/=]*\).*/\1/p' | base64 -d)"
finish Done.
`

// Talking adds the worker profile "talker" to a [Machine.Delegating]. Its agent asks, listens and keeps a conversation.
func (m *Machine) Talking() *Machine {
	m.T.Helper()
	profile, err := json.Marshal(Args{"adapter": "claude", "command": Need(m.T, "sh"), "arguments": []string{"-c", talkerScript, "talker"}})
	Check(m.T, err)
	m.Write("../workers/profiles.yaml", m.Read("../workers/profiles.yaml")+"  talker: "+string(profile)+"\n")
	return m
}

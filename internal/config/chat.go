package config

// Chat says where A3_2 listens, and how fast its tabs may be written to.
type Chat struct {
	Endpoint       string `toml:"endpoint" json:"endpoint"`
	TimeoutSeconds int    `toml:"timeout_seconds" json:"timeout_seconds"`
	// CooldownSeconds lie between any two messages, and AgentCooldownSeconds between two to one agent.
	CooldownSeconds      int `toml:"cooldown_seconds" json:"cooldown_seconds"`
	AgentCooldownSeconds int `toml:"agent_cooldown_seconds" json:"agent_cooldown_seconds"`
}

func defaultChat() Chat {
	return Chat{Endpoint: "http://127.0.0.1:5139", TimeoutSeconds: 120, CooldownSeconds: 20, AgentCooldownSeconds: 20}
}

func (c Chat) check(check func(err error, key ...string)) {
	check(require(isPrivateRoute(c.Endpoint), "must be an https URL, or http on this machine"), "chat", "endpoint")
	check(between(c.TimeoutSeconds, 5, 600), "chat", "timeout_seconds")
	check(between(c.CooldownSeconds, 0, 3600), "chat", "cooldown_seconds")
	check(between(c.AgentCooldownSeconds, 0, 3600), "chat", "agent_cooldown_seconds")
}

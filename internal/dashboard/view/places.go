package view

import "time"

// Leases are the holds on paths. Writers stop other writes, and Claims only advise.
type Leases struct{ Writers, Claims []Lease }

// Lease is one hold.
type Lease struct {
	Path               string
	Holder, Job, Trace Link
	Status             Status
	Account            string
	Since, ExpiresAt   time.Time
	// Doubt says why the holder may have stopped, and Command lifts the lease then.
	Doubt, Command string
}

// Machines are this machine and those enrolled with it.
type Machines struct {
	// Local describes this machine, and Uplink its link to a gateway, if it ever had one.
	Local, Uplink []Fact
	UplinkStatus  Status
	Fleet         []Machine
}

// Machine is one that is enrolled with this gateway.
type Machine struct {
	Name                 string
	Status               Status
	OS, Version, Profile string
	SeenAt               time.Time
	Workspaces, Grants   []string
}

// Plugins are those in the configuration.
type Plugins struct {
	Plugins []Plugin
	// ConfigFile is where to add one.
	ConfigFile string
}

// Plugin is one mounted server or API.
type Plugin struct {
	Name    string
	Status  Status
	Problem string
	Facts   []Fact
	Tools   []PluginTool
	// Warnings name what was left out, and why.
	Warnings []string
}

// PluginTool leads to its calls.
type PluginTool struct {
	Link
	Description, Profile string
}

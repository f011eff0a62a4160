package config

import (
	"net/url"
	"time"
)

// Telemetry says how long events are kept, and where traces go besides.
type Telemetry struct {
	// RetentionDays is 0 to keep events for ever.
	RetentionDays int `toml:"retention_days"`
	// OTLPEndpoint turns export on.
	OTLPEndpoint string `toml:"otlp_endpoint"`
	// OTLPHeadersResource names a secret resource whose lines are HTTP headers.
	OTLPHeadersResource string `toml:"otlp_headers_resource"`
}

func defaultTelemetry() Telemetry { return Telemetry{RetentionDays: 90} }

// Retention is zero for ever.
func (t Telemetry) Retention() time.Duration { return time.Duration(t.RetentionDays) * 24 * time.Hour }

func (t Telemetry) check(check func(err error, key ...string)) {
	check(require(t.RetentionDays >= 0 && t.RetentionDays <= 36_500, "must be from 1 to 36500, or 0 to keep events for ever"), "telemetry", "retention_days")
	if t.OTLPEndpoint != "" {
		address, err := url.Parse(t.OTLPEndpoint)
		check(require(err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "" && address.User == nil,
			"must be an http or https URL with no login in it, such as http://localhost:4318"), "telemetry", "otlp_endpoint")
	}
	check(require(t.OTLPHeadersResource == "" || isPrivateRoute(t.OTLPEndpoint),
		"needs an otlp_endpoint that is https, or http on this machine"), "telemetry", "otlp_headers_resource")
}

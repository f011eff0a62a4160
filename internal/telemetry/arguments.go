package telemetry

import "encoding/json"

// Scrub returns the arguments of a call as its events would hold them: masked and cut.
func (r *Recorder) Scrub(tool string, arguments json.RawMessage) json.RawMessage {
	return r.options.Masker.current().scrubber(tool).object(arguments)
}

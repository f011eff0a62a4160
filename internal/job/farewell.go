package job

import (
	"encoding/json"
	"io"
)

// maxFarewellBytes is what a pipe delivers in one piece on Linux.
const maxFarewellBytes = 4096

// farewell is what a supervisor tells its server once the outcome is in the spool. Any
// byte says that much. The rest only saves the reply from reading the spool.
type farewell struct {
	outcomeFile
	// Silent says that the job wrote no output.
	Silent bool `json:"silent,omitempty"`
}

func (f farewell) say(server io.Writer) {
	words, _ := json.Marshal(f) // It holds only strings, numbers and the time.
	// An older server reads one byte, and more than a pipe holds would block.
	if len(words) >= maxFarewellBytes {
		words = nil
	}
	_, _ = server.Write(append(words, '\n')) // The server may have gone.
}

// farewell goes by the spool unless the words are this job's whole outcome.
func (s spool) farewell(words []byte) (_ farewell, err error) {
	var said, stored farewell
	if json.Unmarshal(words, &said) == nil && said.Version == formatVersion && said.ID == s.id() && said.Status.Final() {
		return said, nil
	}
	stored.Outcome, err = s.outcome()
	return stored, err
}

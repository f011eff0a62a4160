package run

import (
	"encoding/json"
	"os"
	"time"

	"gangway/internal/agent"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/policy"
	"gangway/internal/worktree"
)

// Manifest is all that a run is to do. It is written once, and holds no secret.
type Manifest struct {
	Ref
	Authority     policy.Authority `json:"authority"`
	CallID        string           `json:"call_id"`
	CorrelationID string           `json:"correlation_id,omitempty"`

	// Brief is nil for a run that only verifies. The run fills in its ids, Dir, BaseCommit, Sandbox and Env,
	// and makes its RunDir and Home.
	Brief *agent.Brief `json:"brief,omitempty"`
	// Logins are the agent's login files, whose tokens are masked.
	Logins []string `json:"logins,omitempty"`
	// Reported are the claims of a worker that no run started.
	Reported *agent.Claims `json:"reported,omitempty"`
	// PrepareOnly ends the run, as completed, once the tree has its baseline. The task's standing stays.
	PrepareOnly bool `json:"prepare_only,omitempty"`

	// Site is an earlier run's [Progress.Site], if there is one. Otherwise leave Base
	// empty: it becomes HEAD as the run starts, with the changes of unmerged dependencies.
	Site   worktree.Site  `json:"site"`
	Rules  worktree.Rules `json:"rules"`
	Setup  *Command       `json:"setup,omitempty"`
	Checks []Command      `json:"checks,omitempty"`
	// Rebase moves the site's work onto HEAD first.
	Rebase bool `json:"rebase,omitempty"`
	// DependsOn are task ids.
	DependsOn []string `json:"depends_on,omitempty"`

	// Slots is how many runs may work at once.
	Slots int `json:"slots"`
	// DeadlineAt ends the run, queued or not.
	DeadlineAt time.Time `json:"deadline_at"`
	// RequestSeconds, if set, is how long a request waits for its answer.
	RequestSeconds int `json:"request_seconds,omitempty"`
}

// freeze sorts the keys, so that equal manifests have equal hashes.
func (f folder) freeze(m Manifest) (sum string, err error) {
	encoded, err := json.Marshal(treeOf(versioned[Manifest]{formatVersion, m}))
	if err != nil {
		return "", err
	}
	return ident.Digest(encoded), atomicfile.WriteNew(f.path(manifestName), encoded, 0o600)
}

func (f folder) manifest() (m Manifest, sum string, err error) {
	encoded, err := os.ReadFile(f.path(manifestName))
	if err != nil {
		return m, "", err
	}
	m, err = decodeRecord[Manifest](encoded)
	return m, ident.Digest(encoded), err
}

// queued is the progress of a run whose supervisor has said nothing yet.
func (m Manifest) queued(sum string) Progress {
	return Progress{Status: Queued, ManifestSHA256: sum, DeadlineAt: m.DeadlineAt}
}

func (m Manifest) authoritative(p Progress, sandbox string) Authoritative {
	facts := Authoritative{RunID: m.RunID, Sandbox: sandbox, ManifestSHA256: p.ManifestSHA256}
	if m.Brief != nil {
		facts.WorkerProfile = m.Brief.Profile.ID
	}
	if p.Site != nil {
		facts.BaseCommit, facts.Branch = p.Site.Base, p.Site.Branch
	}
	return facts
}

package gateway

import (
	"context"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
)

const (
	// JoinPrefix begins each join token.
	JoinPrefix   = "gwj_"
	maxNameBytes = 63
)

// Machine is all that is stored of one, in a single record, so that each
// change to it is one compare-and-swap.
type Machine struct {
	// ID is the name and a random suffix, so a later machine of the same name inherits nothing.
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	AddedAt time.Time `json:"added_at"`
	// Grants holds the ids of the accounts that reach it besides the owners.
	Grants []string `json:"grants,omitempty"`

	JoinHash string `json:"join_hash"`
	// JoinBy is when the record goes, unless the machine has enrolled.
	JoinBy         time.Time `json:"join_by,omitzero"`
	CredentialHash string    `json:"credential_hash,omitempty"`

	// Hello is what the machine said when it last connected.
	Hello link.Hello `json:"hello,omitzero"`
	Link  Route      `json:"link,omitzero"`
	// SeenAt is when its link last began or ended.
	SeenAt time.Time `json:"seen_at,omitzero"`
}

// Route names one link, and the gateway that holds it.
type Route struct {
	Gateway string `json:"gateway"`
	ID      string `json:"id"`
}

// Enrolled reports whether the join token was spent.
func (m Machine) Enrolled() bool { return m.CredentialHash != "" }

func (m Machine) admits(caller policy.Caller) bool {
	return m.Enrolled() && (caller.Profile == policy.Full || slices.Contains(m.Grants, caller.Account))
}

func (m Machine) member() link.Member { return link.Member{ID: m.ID, Name: m.Name} }

// Records are a fleet as it is stored. They cache nothing, and work whether or not a gateway runs.
type Records struct {
	directory *identity.Directory
	machines  identity.Table[Machine]
	reader    *identity.Reader[Machine]
	bulletins identity.Table[bulletin]
	gateways  identity.Table[struct{}]
	// tasks maps an account's task to the name of its machine.
	tasks identity.Table[string]
	// posting spares this process's own writers a race for the bulletin.
	posting sync.Mutex
}

// NewRecords returns the fleet that is stored beside a directory's accounts.
func NewRecords(directory *identity.Directory) *Records {
	store := directory.Store
	machines := identity.NewTable[Machine](store, "machine")
	return &Records{
		directory: directory, machines: machines, reader: machines.Reader(), bulletins: identity.NewTable[bulletin](store, bulletinTable),
		gateways: identity.NewTable[struct{}](store, "gateway"), tasks: identity.NewTable[string](store, "machine-task"),
	}
}

// checkName leaves out the dot, which parts a machine from a workspace in a URI.
func checkName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyz0123456789"
	if name == "" || len(name) > maxNameBytes || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"_-") != "" {
		return fault.New(fault.InvalidRequest, "invalid_machine_name", "%.70q cannot name a machine.", name).
			WithHint("Use up to %d of a-z, 0-9, _ and -, starting with a letter or digit.", maxNameBytes)
	}
	return nil
}

func notOnRecord(name string) error {
	return fault.New(fault.NotFound, "unknown_machine", "There is no machine called %.70q.", name).
		WithHint("`gangway machine list` shows them.")
}

// Add makes a machine, and returns its join token, which is not stored. For a
// machine that has yet to enrol, the new token replaces the old.
func (r *Records) Add(ctx context.Context, name string, life time.Duration) (m Machine, joinToken string, err error) {
	name = identity.FoldName(name)
	if err := checkName(name); err != nil {
		return m, "", err
	}
	joinToken = identity.NewSecret(JoinPrefix + name + "_")
	m, err = r.machines.Update(ctx, name, func(m *Machine, found bool) (time.Time, error) {
		if m.Enrolled() {
			return time.Time{}, fault.New(fault.Conflict, "machine_exists", "There is a machine called %s already.", name).
				WithHint("Choose another name, or first run: gangway machine remove %s", name)
		}
		now := time.Now().UTC()
		if !found {
			*m = Machine{ID: ident.New(name), Name: name, AddedAt: now}
		}
		m.JoinHash, m.JoinBy = ident.Digest(joinToken), now.Add(life)
		return m.JoinBy, nil
	})
	return m, joinToken, err
}

// named gives the zero Machine for a name that is not on record. The result is only to be read.
func (r *Records) named(ctx context.Context, name string) (Machine, error) {
	m, err := r.reader.Get(ctx, name)
	if errors.Is(err, identity.ErrNotFound) {
		err = nil
	}
	return m, err
}

// List returns every machine, by name.
func (r *Records) List(ctx context.Context) ([]Machine, error) {
	rows, err := r.machines.List(ctx)
	machines := make([]Machine, len(rows))
	for i, row := range rows {
		machines[i] = row.Value
	}
	return machines, err
}

// Remove forgets a machine, its credential and its grants.
func (r *Records) Remove(ctx context.Context, name string) (m Machine, err error) {
	err = identity.Retry(ctx, func() (err error) {
		var revision uint64
		if m, revision, err = r.machines.Get(ctx, identity.FoldName(name)); err != nil {
			return err
		}
		return r.machines.Delete(ctx, m.Name, revision)
	})
	if errors.Is(err, identity.ErrNotFound) {
		return m, notOnRecord(name)
	} else if err != nil {
		return m, err
	}
	return m, r.announce(ctx, m.Name)
}

// SetGrant lets an account reach a machine, or ends that. It reports whether anything changed.
func (r *Records) SetGrant(ctx context.Context, name string, account identity.Account, granted bool) (m Machine, changed bool, err error) {
	m, err = r.machines.Update(ctx, identity.FoldName(name), func(m *Machine, found bool) (time.Time, error) {
		if !found {
			return time.Time{}, notOnRecord(name)
		}
		changed = slices.Contains(m.Grants, account.ID) != granted
		// The grant of an earlier account of that name goes too.
		m.Grants = slices.DeleteFunc(m.Grants, func(id string) bool { return identity.NameOf(id) == account.Name })
		if granted {
			m.Grants = append(m.Grants, account.ID)
		}
		return m.JoinBy, nil
	})
	if err == nil {
		err = r.announce(ctx, m.Name)
	}
	return m, changed, err
}

func sameHash(a, b string) bool {
	return a != "" && subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}

// Enrol is [link.Fleet.Enrol].
func (r *Records) Enrol(ctx context.Context, joinToken, credentialHash string) (link.Member, error) {
	name := identity.NameOf(strings.TrimPrefix(joinToken, JoinPrefix))
	if checkName(name) != nil {
		return link.Member{}, link.ErrJoinRefused
	}
	m, err := r.machines.Update(ctx, name, func(m *Machine, _ bool) (never time.Time, err error) {
		if !sameHash(m.JoinHash, ident.Digest(joinToken)) || m.Enrolled() && !sameHash(m.CredentialHash, credentialHash) {
			return never, link.ErrJoinRefused
		}
		m.CredentialHash, m.JoinBy = credentialHash, never
		return never, nil
	})
	if err != nil {
		return link.Member{}, err
	}
	return m.member(), r.announce(ctx, name)
}

func (r *Records) enrolled(ctx context.Context, id string) (Machine, error) {
	if checkName(identity.NameOf(id)) != nil {
		return Machine{}, link.ErrUnknownMachine
	}
	m, err := r.named(ctx, identity.NameOf(id))
	if err == nil && (m.ID != id || !m.Enrolled()) {
		return Machine{}, link.ErrUnknownMachine
	}
	return m, err
}

// Authenticate is [link.Fleet.Authenticate].
func (r *Records) Authenticate(ctx context.Context, machineID, credentialHash string) (link.Member, error) {
	m, err := r.enrolled(ctx, machineID)
	if err == nil && !sameHash(m.CredentialHash, credentialHash) {
		return link.Member{}, link.ErrUnknownMachine
	}
	return m.member(), err
}

// Standing is [link.Fleet.Standing].
func (r *Records) Standing(ctx context.Context, machineID string, accountIDs []string) (map[string]uint64, error) {
	m, err := r.enrolled(ctx, machineID)
	if err != nil {
		return nil, err
	}
	epochs := map[string]uint64{}
	for _, id := range accountIDs {
		switch account, err := r.directory.Account(ctx, id); {
		case fault.Is(err, fault.NotFound):
		case err != nil:
			return nil, err
		case !account.Disabled && m.admits(account.Caller()):
			epochs[id] = account.Epoch
		}
	}
	return epochs, nil
}

// The states of a machine.
const (
	Pending = "pending"
	Online  = "online"
	Offline = "offline"
)

// States says how each of the machines stands. A link counts for as long as its gateway shows signs of life.
func (r *Records) States(ctx context.Context, machines []Machine) ([]string, error) {
	states, ofGateway := make([]string, len(machines)), map[string]string{"": Offline}
	for i, m := range machines {
		if ofGateway[m.Link.Gateway] == "" {
			switch _, _, err := r.gateways.Get(ctx, m.Link.Gateway); {
			case errors.Is(err, identity.ErrNotFound):
				ofGateway[m.Link.Gateway] = Offline
			case err != nil:
				return nil, err
			default:
				ofGateway[m.Link.Gateway] = Online
			}
		}
		if states[i] = ofGateway[m.Link.Gateway]; !m.Enrolled() {
			states[i] = Pending
		}
	}
	return states, nil
}

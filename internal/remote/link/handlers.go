package link

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/tool"
)

// The routes of a gateway that machines use.
const (
	Path      = "/link"
	EnrolPath = "/link/enrol"
)

const (
	maxEnrolBytes = 4 << 10
	enrolPatience = 10 * time.Second

	reasonJoinRefused = "join_token_refused"
	reasonRemoved     = "machine_removed"
)

// These are a [Fleet]'s final answers. A machine takes any other error for a
// passing one, and tries again.
var (
	ErrJoinRefused    = errors.New("the join token is unknown, expired or spent")
	ErrUnknownMachine = errors.New("no machine has that id and credential")
)

// Member is an enrolled machine.
type Member struct {
	// ID is never reused, and has no colon.
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Fleet is the gateway's records. A machine makes its own credential, of which
// the records see only the hash.
type Fleet interface {
	// Enrol spends a join token on a credential, in one atomic step. Asked again
	// with the same two, even after the token's expiry, it gives the same
	// answer, as the first may have been lost. Otherwise: [ErrJoinRefused].
	Enrol(ctx context.Context, joinToken, credentialHash string) (Member, error)
	// Authenticate fails with [ErrUnknownMachine].
	Authenticate(ctx context.Context, machineID, credentialHash string) (Member, error)
	// Keyring is the current one.
	Keyring(ctx context.Context) (Keyring, error)
	// Standing gives the current epoch of each of these accounts, and leaves out
	// those that may not use the machine at all. It fails with [ErrUnknownMachine].
	Standing(ctx context.Context, machineID string, accountIDs []string) (epochs map[string]uint64, err error)
	// Linked puts a machine to use, and returns when peer is done or should be.
	Linked(machine Member, peer *Peer)
}

// Handlers are a gateway's routes for machines.
type Handlers struct {
	Fleet Fleet
	Log   *slog.Logger
	// Catalogues holds those of the linked machines, and any that the gateway adds.
	Catalogues Catalogues
}

// Routes mounts the handlers, which authenticate their own requests.
func (h *Handlers) Routes(mux *http.ServeMux) {
	mux.HandleFunc("POST "+EnrolPath, h.enrol)
	mux.HandleFunc("GET "+Path, h.link)
}

type enrolRequest struct {
	CredentialHash string `json:"credential_hash"`
}

type enrolReply struct {
	Machine Member            `json:"machine"`
	Key     ed25519.PublicKey `json:"key"`
}

func (h *Handlers) enrol(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(enrolPatience)) // The server's own limit holds otherwise.
	token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !bearer {
		h.refuse(w, ErrJoinRefused)
		return
	}
	var request enrolRequest
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxEnrolBytes)).Decode(&request)
	if hash := request.CredentialHash; err != nil || len(hash) != len(ident.Digest("")) || strings.Trim(hash, "0123456789abcdef") != "" {
		reply(w, http.StatusBadRequest, tool.Failure(fault.New(fault.InvalidRequest, "bad_enrolment", "The request is not an enrolment.").
			WithHint("Enrol with gangway connect.")).Facts)
		return
	}
	machine, err := h.Fleet.Enrol(r.Context(), token, request.CredentialHash)
	if err != nil {
		h.refuse(w, err)
		return
	}
	keys, err := h.Fleet.Keyring(r.Context())
	if err != nil {
		h.refuse(w, err)
		return
	}
	reply(w, http.StatusOK, enrolReply{Machine: machine, Key: keys.public()})
}

func (h *Handlers) link(w http.ResponseWriter, r *http.Request) {
	id, credential, given := r.BasicAuth()
	if !given || !isLabel(id) {
		// Not "removed": a proxy that drops the header must not stop a machine for good.
		w.Header().Set("WWW-Authenticate", `Bearer realm="gangway machines"`)
		reply(w, http.StatusUnauthorized, tool.Failure(fault.New(fault.AuthenticationFailed, "no_credential", "No machine's credential reached the gateway.").
			WithHint("Use gangway connect, and let any proxy pass the Authorization header on.")).Facts)
		return
	}
	machine, err := h.Fleet.Authenticate(r.Context(), id, ident.Digest(credential))
	if err != nil {
		h.refuse(w, err)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has replied.
	}
	// Returning lets the server free all that it holds for the request.
	go h.hold(machine, streamOf(socket))
}

func (h *Handlers) hold(machine Member, conn io.ReadWriteCloser) {
	peer, err := accept(context.Background(), conn, &h.Catalogues, &answerer{fleet: h.Fleet, machineID: machine.ID})
	if err != nil {
		h.Log.Warn("a machine's greeting failed", "machine", machine.Name, "error", err)
		return
	}
	defer peer.Close()
	h.Fleet.Linked(machine, peer)
}

func (h *Handlers) refuse(w http.ResponseWriter, err error) {
	status, refusal := http.StatusUnauthorized, joinRefused()
	switch {
	case errors.Is(err, ErrJoinRefused):
	case errors.Is(err, ErrUnknownMachine):
		refusal = removed()
	default:
		// A machine that hangs up is no fault of the records.
		if !errors.Is(err, context.Canceled) {
			h.Log.Error("the machines' records could not be read", "error", err)
		}
		status, refusal = http.StatusServiceUnavailable, fault.New(fault.Unavailable, "records", "The gateway cannot reach its records.").
			WithHint("See the gateway's log.")
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="gangway machines"`)
	}
	reply(w, status, tool.Failure(refusal).Facts)
}

func joinRefused() *fault.Error {
	return fault.New(fault.AuthenticationFailed, reasonJoinRefused, "The gateway refused the join token: it is unknown, has expired, or was used by another machine.").
		WithHint("Get a new one with `gangway machine add NAME` at the gateway.")
}

func removed() *fault.Error {
	return fault.New(fault.AuthenticationFailed, reasonRemoved, "The gateway does not know this machine: it was removed, or enrolled with another gateway.").
		WithHint("To join again, get a token with `gangway machine add NAME` at the gateway, and pass it with --token-file. Jobs that were running here go on.")
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A machine that has gone asks again.
}

// stream closes without the WebSocket's farewell, which a dead link would hold up.
type stream struct {
	io.ReadWriter
	socket *websocket.Conn
}

func streamOf(socket *websocket.Conn) stream {
	return stream{websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket}
}

func (s stream) Close() error { return s.socket.CloseNow() }

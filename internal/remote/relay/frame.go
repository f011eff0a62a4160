package relay

import "encoding/binary"

// The caller drives a call. It sends the request and fetches the reply one
// chunk at a time, so neither end is ever sent more than it has asked for, and
// it probes when it hears nothing, so whatever NATS drops is sent again. Only
// the first chunk of a request, which opens the call, is never repeated.
//
// Gateways of different releases share a cluster: these values never change.
type kind byte

// From the caller.
const (
	kindRequest  kind = 'Q' // A chunk of the request.
	kindProbe    kind = 'P' // How is the call? I hold this much of the reply.
	kindEnd      kind = 'E' // Forget the call.
	kindWithdraw kind = 'W' // The same, and its cancellation was meant.
)

// From the listener.
const (
	kindHolding kind = 'H' // I hold this much of the request.
	kindReply   kind = 'R' // A chunk of the reply.
	kindUnknown kind = 'U' // I have no such call, and will refuse it if it comes.
	kindOver    kind = 'O' // I have ended the call.
)

const (
	idBytes     = 26 // Those of crypto/rand.Text.
	headerBytes = 1 + idBytes + 4 + 4
	// chunkBytes lets hundreds of transfers run at once within NATS's 64 MiB for one connection.
	chunkBytes = 256 << 10
)

type frame struct {
	kind          kind
	id            string
	offset, total int
	data          []byte
}

func (f frame) encode() []byte {
	encoded := append(make([]byte, 0, headerBytes+len(f.data)), byte(f.kind))
	encoded = append(encoded, f.id...)
	encoded = binary.BigEndian.AppendUint32(encoded, uint32(f.offset))
	encoded = binary.BigEndian.AppendUint32(encoded, uint32(f.total))
	return append(encoded, f.data...)
}

func decode(encoded []byte) (f frame, ok bool) {
	if len(encoded) < headerBytes {
		return f, false
	}
	offset, total := binary.BigEndian.Uint32(encoded[1+idBytes:]), binary.BigEndian.Uint32(encoded[1+idBytes+4:])
	if offset > MaxBytes || total > MaxBytes {
		return f, false
	}
	return frame{kind(encoded[0]), string(encoded[1 : 1+idBytes]), int(offset), int(total), encoded[headerBytes:]}, true
}

// chunk is the frame that carries whole from offset on.
func (b *Bus) chunk(k kind, id string, whole []byte, offset int) frame {
	size := min(chunkBytes, max(int(b.conn.MaxPayload())-headerBytes, 1))
	offset = min(offset, len(whole))
	return frame{k, id, offset, len(whole), whole[offset:min(offset+size, len(whole))]}
}

// gather adds a chunk to what came before it.
func gather(held []byte, f frame) []byte {
	switch {
	case f.offset > 0:
		return append(held, f.data...)
	case len(f.data) >= f.total:
		return f.data
	}
	return append(make([]byte, 0, f.total), f.data...)
}

package proc

import "errors"

// KnowsPeers says whether [PeerUID] can work here.
const KnowsPeers = false

func peerUID(int) (int, error) { return -1, errors.ErrUnsupported }

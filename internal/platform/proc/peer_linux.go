package proc

import "golang.org/x/sys/unix"

// KnowsPeers says whether [PeerUID] can work here.
const KnowsPeers = true

func peerUID(fd int) (int, error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return -1, err
	}
	return int(peer.Uid), nil
}

package proc

import (
	"errors"
	"net"
	"syscall"
)

// PeerUID is the user at the other end of a Unix socket, as the kernel saw it connect.
func PeerUID(conn net.Conn) (uid int, err error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return -1, errors.ErrUnsupported
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return -1, err
	}
	var failure error
	err = raw.Control(func(fd uintptr) { uid, failure = peerUID(int(fd)) })
	return uid, errors.Join(err, failure)
}

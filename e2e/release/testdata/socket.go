// This stands in for internal/platform/proc/socket.go under Wine, which has no Unix sockets.
// The socket's file holds the address of a loopback port.
package proc

import (
	"net"
	"os"
)

func Listen(path string) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener, os.WriteFile(path, []byte(listener.Addr().String()), 0o600)
}

func Dial(path string) (net.Conn, error) {
	address, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return net.Dial("tcp", string(address))
}

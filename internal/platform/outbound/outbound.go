// Package outbound fetches URLs that strangers choose, without letting them
// reach what only this machine can: its own ports, its network and a cloud's
// metadata service.
package outbound

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrNotPublic is in the chain of a request that the guard stopped.
var ErrNotPublic = errors.New("the address is not public")

// Client connects only to public addresses, and to the host:port pairs in
// private. It follows no redirect, and uses no proxy, which would resolve
// names out of the guard's sight.
func Client(timeout time.Duration, private []string) *http.Client {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		var dialer net.Dialer
		if !slices.ContainsFunc(private, func(allowed string) bool { return strings.EqualFold(allowed, address) }) {
			dialer.Control = refusePrivate
		}
		return dialer.DialContext(ctx, network, address)
	}
	return &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{DialContext: dial, DisableKeepAlives: true, TLSHandshakeTimeout: timeout, MaxResponseHeaderBytes: 32 << 10},
		CheckRedirect: NoRedirect,
	}
}

// refusePrivate sees the very address that is about to be connected, so a
// name cannot resolve one way for the check and another for the connection.
func refusePrivate(_, address string, _ syscall.RawConn) error {
	if target, err := netip.ParseAddrPort(address); err != nil || !isPublic(target.Addr()) {
		return ErrNotPublic
	}
	return nil
}

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	if within("64:ff9b::/96") { // NAT64 leads to the IPv4 address in the last four bytes.
		return isPublic(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	}
	if !address.IsGlobalUnicast() || address.IsPrivate() || address.Is6() && !within("2000::/3") {
		return false
	}
	return !slices.ContainsFunc([]string{
		"0.0.0.0/8", "240.0.0.0/4", // reserved
		"100.64.0.0/10",             // carrier NAT, and overlay networks
		"168.63.129.16/32",          // Azure's host agent
		"192.0.0.0/24", "2001::/23", // protocol assignments, Teredo among them
		"192.88.99.0/24", "2002::/16", // 6to4
		"198.18.0.0/15",                                                                   // benchmarks
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
	}, within)
}

package outbound

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// These addresses are only judged. Nothing is sent to them.
func TestAddressRules(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 100.128.0.1 172.32.0.1 ::ffff:1.1.1.1 2606:4700::1 64:ff9b::101:101",
		false: `0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
			192.0.0.192 198.18.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:100.64.0.1
			fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2002:7f00:1::%1 2001::1 2001:db8::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: public should be %v", address, want)
			}
		}
	}
}

func TestOnlyANamedPrivateHostIsReached(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer server.Close()
	allowed := Client(time.Minute, []string{server.Listener.Addr().String()})
	for client, target := range map[*http.Client]string{
		Client(time.Minute, nil): server.URL,
		allowed:                  strings.Replace(server.URL, "127.0.0.1", "localhost", 1),
	} {
		if _, err := client.Get(target); !errors.Is(err, ErrNotPublic) {
			t.Errorf("%s: %v", target, err)
		}
	}
	response, err := allowed.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusFound || requests.Load() != 1 {
		t.Errorf("status %d after %d requests", response.StatusCode, requests.Load())
	}
}

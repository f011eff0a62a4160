package relay

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"gangway/e2e/harness/cable"
	"gangway/internal/fault"
)

func TestDialShowsNoPassword(t *testing.T) {
	address := startServer(t, &server.Options{Username: "ann", Password: "right"})
	dead := cable.To(t)
	for urls, reason := range map[string]string{
		"nats://ann:s3cret@" + address:        "nats_refused",
		"s3cret@" + address:                   "nats_refused",
		"nats://ann:s3cret@" + dead.Addr():    "nats_unreachable",
		"nats://ann:s3cret%zz@" + address:     "nats_url",
		"nats://ann:s3cret/x@" + address:      "nats_url",
		"nats://ann:s3cret,x@" + address:      "nats_url",
		"https://ann:s3cret@" + address:       "nats_url",
		"nats://ann:s3cret@" + address + ",,": "nats_url",
	} {
		var log bytes.Buffer
		_, err := Dial(t.Context(), urls, slog.New(slog.NewTextHandler(&log, nil)))
		if err == nil {
			t.Fatalf("%s connected", urls)
		}
		if coded := fault.From(err); coded.Details.Reason != reason || strings.Contains(fmt.Sprint(coded, coded.Unwrap(), &log), "s3cret") {
			t.Errorf("%s: %s: %v", urls, coded.Details.Reason, err)
		}
	}
	dial(t, "nats://ann:right@"+dead.Addr()+", nats://ann:right@"+address)
}

func TestDialTakesTLSAndCredentialsFromTheEnvironment(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	address := "tls://" + startServer(t, &server.Options{
		Username: "ann", Password: "a,b/c@", TLSTimeout: 30, TLSConfig: &tls.Config{Certificates: issuer.TLS.Certificates},
	})
	t.Setenv("NATS_USER", "ann")
	t.Setenv("NATS_PASSWORD", "a,b/c@")
	if _, err := Dial(t.Context(), address, quiet()); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with an unknown authority: %v", err)
	}
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("NATS_CA", authority)
	dial(t, address)
}

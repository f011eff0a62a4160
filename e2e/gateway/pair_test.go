//go:build hosts && unix

package gateway_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"gangway/e2e/harness"
)

// pair starts two gateways, on hosts of their own, that share only a NATS server.
func pair(t *testing.T) (a, b *harness.Gateway) {
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: "of-the-test", JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
	})
	harness.Check(t, err)
	nats.Start()
	t.Cleanup(func() {
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	url := "nats://of-the-test@" + nats.Addr().String()
	return harness.NewMachine(t).Gateway("--nats", url), harness.NewMachine(t).Gateway("--nats", url)
}

//go:build hosts && unix

package gateway_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestAGatewayThatIsStoppedWaitsForReplies(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		m := join(holder, "a").Machine
		result := inBackground(t.Context(), front.Dial(front.Token("owner")), &mcp.CallToolParams{Name: "run_command", Arguments: args{"command": hold}})
		awaitStart(m)
		harness.Check(t, holder.Process.Process.Signal(syscall.SIGTERM))
		harness.Eventually(t, "its port is closed", func() bool {
			status, _ := send(holder, http.MethodGet, "/mcp", "", nil)
			return status == 0
		})
		m.Write("go", "")
		harness.Contains(t, <-result, `"succeeded"`)
		harness.Eventually(t, "it ends", holder.Ended)
	})
}

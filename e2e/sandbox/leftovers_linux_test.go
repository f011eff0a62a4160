//go:build hosts

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gangway/e2e/harness"
)

func TestAFileThatGoesLeavesNoMountPoint(t *testing.T) {
	withMounts(t, func(b *box) {
		b.works("true")
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for i := 0; ; i++ {
				path := b.Path(fmt.Sprint(i, ".key"))
				_ = os.WriteFile(path, []byte("hush"), 0o600)
				time.Sleep(2 * time.Millisecond)
				_ = os.Remove(path)
				select {
				case <-stop:
					return
				default:
				}
			}
		}()
		for range 8 {
			b.run("true") // Under such churn, even the last attempt may fail.
		}
		close(stop)
		<-stopped
		harness.Eventually(b.t, "no mount point is left", func() bool {
			left, _ := filepath.Glob(b.Path("*.key"))
			return len(left) == 0
		})
	})
}

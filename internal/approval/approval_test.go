package approval_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gangway/internal/approval"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/store"
)

func TestAnApprovalIsUsedOnceAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger := store.New(t.TempDir())
		defer ledger.Close()
		desk := approval.New(ledger.Identity(), 0, time.Minute)
		call := func(arguments string) error {
			return desk.Await(t.Context(), policy.Caller{Account: "ada"}, "write_file", []byte(arguments))
		}
		approve := func() {
			_ = call("{}")
			waiting, _ := desk.Waiting(t.Context())
			if _, err := desk.Decide(t.Context(), waiting[0].ID, approval.Approved); err != nil {
				t.Fatal(err)
			}
		}
		approve()
		var ran atomic.Int32
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				if call("{}") == nil {
					ran.Add(1)
				}
			})
		}
		if group.Wait(); ran.Load() != 1 {
			t.Errorf("%d calls ran on one approval", ran.Load())
		}
		approve()
		time.Sleep(time.Minute)
		if err := call("{}"); !fault.Is(err, fault.PolicyDenied) {
			t.Errorf("after the expiry: %v", err)
		}
		for n := 2; n <= 17; n++ {
			if err := call(fmt.Sprintf(`{"content":%q,"path":%d}`, strings.Repeat("x", 20_000), n)); fault.Is(err, fault.LimitExceeded) != (n == 17) {
				t.Errorf("request %d: %v", n, err)
			}
		}
		waiting, _ := desk.Waiting(t.Context())
		for _, r := range waiting {
			if len(r.Arguments) > 0 && (r.Arguments["path"] == "" || !strings.HasSuffix(r.Arguments["content"], "NOT SHOWN]")) {
				t.Errorf("a long argument hid another, or was cut silently: %.50q", r.Arguments)
			}
		}
	})
}

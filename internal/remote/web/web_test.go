package web

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestAdviceFitsWhyAPortCannotBeBound(t *testing.T) {
	for cause, want := range map[syscall.Errno]string{syscall.EACCES: "may not use", syscall.EADDRNOTAVAIL: "does not have", syscall.EADDRINUSE: "Stop what"} {
		if advice := listenAdvice(&net.OpError{Op: "listen", Err: os.NewSyscallError("bind", cause)}); !strings.Contains(advice, want) {
			t.Errorf("%v: %s", cause, advice)
		}
	}
}

func TestAnUnhealthyServerSaysSo(t *testing.T) {
	reply := httptest.NewRecorder()
	answeringProbes(func() bool { return false }, nil).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, healthPath, nil))
	if reply.Code != http.StatusServiceUnavailable {
		t.Fatal(reply.Code)
	}
}

//go:build hosts

package hosted_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

type args = harness.Args

func listed(s *harness.Server) map[string]*mcp.Tool {
	s.Machine.T.Helper()
	result, err := s.ListTools(s.Machine.T.Context(), nil)
	harness.Check(s.Machine.T, err)
	tools := map[string]*mcp.Tool{}
	for _, t := range result.Tools {
		tools[t.Name] = t
	}
	return tools
}

func attach(path, url string) args {
	return args{"path": path, "file": args{"download_url": url, "file_id": "file_1"}}
}

func TestUploadsAreOffUnlessConfigured(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Start()
	if meta := listed(s)["write_file"].Meta; len(meta) > 0 {
		t.Errorf("_meta is %v", meta)
	}
	s.Fails("write_file", args{"path": "a", "file": args{}}, "invalid_request/unknown_argument")
}

func TestAHostThatCouldNeverMatchIsRefused(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	for host, valid := range map[string]bool{
		"*.a.example": true, "[::1]:8443": true, "*.a.example:8443": false, "a.example:": false, "a.example:https": false, ".a.example": false, "https://a.example": false,
	} {
		m.Configure(fmt.Sprintf("[uploads]\nhosts = [%q]\n", host))
		if output := m.Gangway("tools"); (output.Exit == 0) != valid {
			t.Errorf("%s: %s", host, output.Stderr)
		}
	}
}

func TestUploadsComeOnlyFromListedHosts(t *testing.T) {
	t.Parallel()
	const content = "\xef\xbb\xbfa\r\n\x00\xff"
	var strays atomic.Int32
	unlisted := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer unlisted.Close()
	files := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/file":
			fmt.Fprint(w, content, r.Referer())
		case "/moved":
			http.Redirect(w, r, "/file", http.StatusFound)
		case "/away":
			http.Redirect(w, r, unlisted.URL, http.StatusFound)
		case "/huge":
			w.Header().Set("Content-Length", "67108865")
		case "/unwanted":
			strays.Add(1)
		case "/cut":
			w.Header().Set("Content-Length", "10")
		default:
			http.NotFound(w, r)
		}
	}))
	defer files.Close()
	m := harness.NewMachine(t)
	m.Write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: files.Certificate().Raw})))
	m.Env = append(m.Env, "SSL_CERT_FILE="+m.Path("../ca.pem"))
	m.Configure(fmt.Sprintf("[uploads]\nhosts = [%q]\n", files.Listener.Addr()))
	// Most of the fleet takes no uploads.
	gateway := harness.NewMachine(t).Gateway()
	gateway.Enrol("desk", m)
	gateway.Enrol("plain1", harness.NewMachine(t))
	gateway.Enrol("plain2", harness.NewMachine(t))
	fleet, relayed := gateway.Dial(gateway.Token("owner")), attach("relayed", files.URL+"/file")
	relayed["machine"] = "desk"
	fleet.OK("write_file", relayed)
	m.Expect("relayed", content)
	s := m.Dial(m.Serve("--profile", "edit").URL, m.Token("owner"))
	for _, server := range []*harness.Server{s, fleet} {
		if meta := fmt.Sprint(listed(server)["write_file"].Meta); meta != "map[openai/fileParams:[file]]" {
			t.Errorf("_meta is %s", meta)
		}
	}

	written := s.OK("write_file", attach("in/a.bin", files.URL+"/moved?signature=s"))
	m.Expect("in/a.bin", content)
	s.Fails("write_file", attach("in/a.bin", files.URL+"/file"), "conflict/already_exists")
	s.OK("undo_change", args{"change_id": written.Field("change_id")})
	for url, want := range map[string]string{
		unlisted.URL: "policy_denied/upload_host", files.URL + "/away": "policy_denied/upload_host",
		strings.Replace(files.URL, "https", "http", 1) + "/file": "policy_denied/upload_host",
		files.URL + "/huge": "limit_exceeded/write_limit", files.URL + "/cut": "network_error/upload_failed", files.URL + "/gone": "network_error/upload_failed",
	} {
		if refusal := s.Fails("write_file", attach("in/a.bin", url+"?signature=s"), want); strings.Contains(refusal.Message, "signature") {
			t.Errorf("the error repeats the link: %s", refusal.Message)
		}
	}
	if !s.Call("write_file", attach(".env", files.URL+"/unwanted")).IsError {
		t.Error("a secret file was written")
	}
	if m.Exists("in/a.bin") || strays.Load() > 0 {
		t.Errorf("a refused file was written, or %d were fetched", strays.Load())
	}
	s.OK("write_file", args{"path": "b", "content": "text"})
	m.Expect("b", "text")
}

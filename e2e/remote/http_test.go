//go:build hosts && unix

package remote

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	ping       = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	write      = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write_file","arguments":{"path":"ran","content":""}}}`
	wait       = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_command","arguments":{"command":"` + untilGo + `","wait_ms":50000}}}`
)

// site is a server, spoken to in plain HTTP.
type site struct {
	*harness.Front
	*harness.Machine
	token string
}

func serve(t *testing.T, toml string, flags ...string) site {
	t.Parallel()
	m := newMachine(t)
	m.Configure("[serve]\n" + toml)
	return site{m.Serve(flags...), m, m.Token("owner")}
}

// request takes headers as pairs, and the pseudo-headers Host, :method and :path.
func (s site) request(ctx context.Context, body io.Reader, pairs ...string) *http.Request {
	headers := map[string]string{"Authorization": "Bearer " + s.token, "Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
	for i := 0; i < len(pairs); i += 2 {
		headers[pairs[i]] = pairs[i+1]
	}
	r, err := http.NewRequestWithContext(ctx, cmp.Or(headers[":method"], "POST"), "http://"+s.Front.Listen+cmp.Or(headers[":path"], "/mcp"), body)
	harness.Check(s.T, err)
	r.Host = headers["Host"]
	for name, value := range headers {
		if name[0] != ':' {
			r.Header.Set(name, value)
		}
	}
	return r
}

func (s site) expect(status int, body string, headers ...string) (string, http.Header) {
	s.T.Helper()
	response, err := http.DefaultTransport.RoundTrip(s.request(s.T.Context(), strings.NewReader(body), headers...))
	harness.Check(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		s.T.Fatalf("%v: want %d, got %s %s %v", headers, status, response.Status, text, err)
	}
	return string(text), response.Header
}

func (s site) session() string {
	s.T.Helper()
	_, header := s.expect(200, initialize)
	return header.Get("Mcp-Session-Id")
}

// otherOwner is the token of a second account.
func (s site) otherOwner() string {
	s.T.Helper()
	if output := s.Gangway("account", "add", "other", "--role", "owner"); output.Exit != 0 {
		s.T.Fatal(output)
	}
	return s.Token("other")
}

func TestHostOriginAndTokenAreChecked(t *testing.T) {
	s := serve(t, `hosts = ["inner.example"]`, "--public-url", "https://Tunnel.example:443/mcp", "--allow-origin", "https://app.example")
	if s.URL != "https://tunnel.example/mcp" {
		t.Errorf("the URL is %s", s.URL)
	}
	_, header := s.expect(401, write, "Authorization", "Bearer wrong", "X-Forwarded-Host", "other.example")
	harness.Contains(t, header.Get("WWW-Authenticate"), "https://tunnel.example/.well-known/")
	s.expect(401, "", "Authorization", "", ":method", "GET", ":path", "/sse")
	s.expect(403, write, "Host", "other.example", "X-Forwarded-Host", "tunnel.example")
	for _, origin := range []string{"https://other.example", "null", "http://app.example", "https://app.example:8443", "https://app.example.other.example", "http://localhost:3000"} {
		if _, header := s.expect(403, write, "Origin", origin); header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s may read the refusal", origin)
		}
	}
	s.expect(403, "", "Origin", "https://app.example", ":path", "/link/enrol")
	if s.Exists("ran") {
		t.Fatal("a refused call ran")
	}
	for _, host := range []string{"tunnel.example", "inner.example:81", "localhost"} {
		s.expect(200, ping, "Host", host, "Origin", "https://tunnel.example")
	}
	_, header = s.expect(204, "", ":method", "OPTIONS", "Origin", "https://app.example", "Authorization", "")
	harness.Contains(t, fmt.Sprint(header), "Allow-Origin:[https://app.example]", "Authorization", "Mcp-Session-Id")
	s.expect(200, write, "Origin", "https://app.example")
	s.Expect("ran", "")
}

func TestALoadBalancerNeedsNoTokenAndNoName(t *testing.T) {
	s := serve(t, "")
	for _, front := range []*harness.Front{s.Front, s.Machine.Listen("gateway")} {
		s.Front = front
		for method, want := range map[string]string{"GET": "ok\n", "HEAD": "", "OPTIONS": "ok\n"} {
			text, header := s.expect(200, "", ":method", method, ":path", "/healthz", "Host", "backend.invalid", "Authorization", "", "Origin", "https://claude.ai")
			if text != want || header.Get("Cache-Control") != "no-store" || header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s: %q, %v", method, text, header)
			}
		}
		s.expect(403, ping, ":path", "/healthz/../mcp", "Host", "backend.invalid")
	}
}

func TestBadBodiesRunNothing(t *testing.T) {
	s := serve(t, "slow_client_seconds = 2")
	s.expect(400, write[:40])
	s.expect(415, write, "Content-Type", "text/plain")
	s.expect(405, "", ":method", "GET")
	s.expect(431, write, "Cookie", strings.Repeat("x", 72<<10))
	s.expect(400, `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"taskId":"a","_meta":{}}}`,
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tasks/get", "Mcp-Name", "b")
	head := "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: */*\r\n"
	authorized := head + "Authorization: Bearer " + s.token + "\r\n"
	large := write + strings.Repeat(" ", 16<<20+1-len(write))
	for sent, want := range map[string]string{
		head:                                 "",
		head + "Content-Length: 999\r\n\r\n": "HTTP/1.1 401",
		authorized + "Content-Length: 999\r\n\r\n" + write:                                            "HTTP/1.1 408",
		authorized + "Content-Length: 16777217\r\n\r\n":                                               "HTTP/1.1 413",
		authorized + "Content-Length: 16777217\r\n\r\n" + write:                                       "HTTP/1.1 413",
		authorized + fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(large), large): "HTTP/1.1 413",
	} {
		conn, err := net.Dial("tcp", s.Front.Listen)
		harness.Check(t, err)
		harness.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.WriteString(conn, sent)
		harness.Check(t, err)
		if got, err := io.ReadAll(conn); os.IsTimeout(err) || !strings.HasPrefix(string(got), want) {
			t.Errorf("want %q and the end, got %q, %v", want, got, err)
		}
		harness.Check(t, conn.Close())
	}
	if s.Exists("ran") {
		t.Fatal("a refused call ran")
	}
	s.expect(200, large[:16<<20])
	s.Expect("ran", "")
}

func TestSessionsAreBoundAndBounded(t *testing.T) {
	const header = "Mcp-Session-Id"
	s := serve(t, "max_sessions = 2")
	first, second := s.session(), s.session()
	s.expect(404, ping, header, first, "Authorization", "Bearer "+s.otherOwner())
	s.expect(404, ping, header, "unknown")
	s.expect(200, ping, header, first, "Authorization", "Bearer "+s.Token("owner"))
	third := s.session()
	s.expect(404, ping, header, second)
	s.expect(204, "", header, first, ":method", "DELETE")
	s.expect(404, ping, header, first)

	harness.Check(t, s.Stop())
	s.Configure("[serve]\nsession_idle_seconds = 1")
	if s.Front = s.Serve(); s.Password != "" {
		t.Error("the password was shown again")
	}
	s.expect(200, write, header, third)
	idle := s.session()
	time.Sleep(3 * time.Second)
	s.expect(404, ping, header, idle)
}

func TestAClosedStreamEndsOnlyTheWait(t *testing.T) {
	for _, kind := range []string{"session", "none"} {
		t.Run(kind, func(t *testing.T) {
			s, id := serve(t, ""), ""
			if kind == "session" {
				id = s.session()
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			request := s.request(ctx, strings.NewReader(wait), "Mcp-Session-Id", id)
			go func() {
				if response, err := http.DefaultTransport.RoundTrip(request); err == nil {
					_ = response.Body.Close() // It is abandoned.
				}
			}()
			harness.Eventually(t, "the command runs", func() bool { return s.Exists("started") })
			client, began := s.Dial(s.URL, s.token), time.Now()
			waits := func() bool {
				return strings.Contains(client.OK("server_info", args{"detail": "full"}).JSON, `"lane":"wait","slots":64,"running":1`)
			}
			if !waits() {
				t.Fatal("no call waits")
			}
			cancel()
			harness.Eventually(t, "the wait ends", func() bool { return !waits() })
			if time.Since(began) > 45*time.Second {
				t.Error("the wait ran out by itself")
			}
			s.Write("go", "")
			harness.Eventually(t, "the job succeeds", func() bool { return strings.Contains(client.OK("list_jobs", nil).JSON, `"succeeded"`) })
		})
	}
}

func TestACancelledCallGetsNoReply(t *testing.T) {
	s := serve(t, "")
	for _, id := range []string{s.session(), ""} {
		reply := make(chan string, 1)
		request := s.request(t.Context(), strings.NewReader(wait), "Mcp-Session-Id", id)
		go func() {
			defer close(reply)
			if response, err := http.DefaultTransport.RoundTrip(request); err == nil {
				defer response.Body.Close()
				text, _ := io.ReadAll(response.Body) // Any reply is too much.
				reply <- response.Status + string(text)
			}
		}()
		harness.Eventually(t, "the command runs", func() bool { return os.Remove(s.Path("started")) == nil })
		s.expect(202, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, "Mcp-Session-Id", id)
		if got := <-reply; !strings.HasPrefix(got, "200") || strings.Contains(got, "data:") {
			t.Errorf("in session %q: %s", id, got)
		}
	}
}

func TestAnEndedSessionStillAnswersItsCalls(t *testing.T) {
	s := serve(t, "")
	id := s.session()
	end := s.request(t.Context(), nil, "Mcp-Session-Id", id, ":method", "DELETE")
	go func() {
		for !s.Exists("started") && t.Context().Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		if response, err := http.DefaultTransport.RoundTrip(end); err == nil {
			_ = response.Body.Close() // It has no body.
		}
	}()
	reply, _ := s.expect(200, wait, "Mcp-Session-Id", id)
	harness.Contains(t, reply, `"status":"running"`)
	s.expect(404, ping, "Mcp-Session-Id", id)
}

func TestShutdownAnswersWaitsAndKeepsJobs(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		m := newMachine(t)
		front, token := m.Serve(), m.Token("owner")
		m.DialAs("2025-11-25", nil, front.Origin+"/sse", token)
		go func() {
			for !m.Exists("started") && t.Context().Err() == nil {
				time.Sleep(20 * time.Millisecond)
			}
			_ = front.Stop() // It is asked again below.
		}()
		job := m.DialAs(revision, nil, front.URL, token).OK("run_command", args{"command": untilGo, "wait_ms": 50_000})
		harness.Contains(t, job.JSON, `"running"`)
		harness.Check(t, front.Stop())
		m.Write("go", "")
		after := m.Dial(m.Serve().URL, token)
		harness.Eventually(t, "the job succeeds", func() bool {
			return after.OK("read_job", args{"job_id": job.Field("job_id")}).Field("status") == "succeeded"
		})
	})
}

func TestCurrentOnlyRefusesInitialize(t *testing.T) {
	s := serve(t, "", "--protocol", "current")
	text, _ := s.expect(400, initialize)
	harness.Contains(t, text, "-32022", "--protocol any")
	s.Dial(s.URL, s.token).OK("server_info", nil)
}

func TestThePasswordNeverReachesAFile(t *testing.T) {
	s := serve(t, "")
	if len(s.Password) < 20 {
		t.Errorf("a pipe was shown %q", s.Password)
	}
	m := harness.NewMachine(t)
	log, err := os.Create(m.Path("log"))
	harness.Check(t, err)
	defer log.Close()
	cmd := m.Command(harness.Binary(t), "serve", "--listen", "127.0.0.1:0")
	cmd.Stdout, cmd.Stderr = log, log
	harness.Check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	harness.Eventually(t, "it listens", func() bool { return strings.Contains(m.Read("log"), "/mcp\n") })
	if harness.Contains(t, m.Read("log"), "rotate-password owner"); strings.Contains(m.Read("log"), "Password:") {
		t.Error(m.Read("log"))
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	s := serve(t, "")
	for flags, want := range map[string]string{
		"--listen " + s.Front.Listen: "cannot listen", "--listen 0.0.0.0:0": "--public-url", "--public-url http://x.example": "must be https",
		"--public-url https://x.example/sub": "no path", "--allow-origin *": "--allow-origin", "--acme": "domain name",
		"--allow-host https://x.example": "--allow-host", "--allow-host *.x.example": "--allow-host",
		"--tls-cert absent": "--tls-key", "--tls-cert absent --tls-key absent": "cannot be used",
	} {
		output := s.Gangway(append([]string{"serve"}, strings.Fields(flags)...)...)
		if harness.Contains(t, output.Stderr, want); output.Exit != 1 {
			t.Error(output)
		}
	}
}

func TestTheOldTransportIsOneStreamOfOneAccount(t *testing.T) {
	s := serve(t, "")
	s.expect(405, initialize, ":path", "/sse")
	stream, err := http.DefaultTransport.RoundTrip(s.request(t.Context(), nil, ":method", "GET", ":path", "/sse"))
	harness.Check(t, err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	next := func() string {
		for lines.Scan() {
			if data, found := strings.CutPrefix(lines.Text(), "data: "); found {
				return data
			}
		}
		t.Fatal("the stream ended")
		return ""
	}
	endpoint := next()
	s.expect(202, strings.Replace(initialize, "2025-11-25", "2024-11-05", 1), ":path", endpoint)
	harness.Contains(t, next(), `"protocolVersion":"2024-11-05"`)
	s.expect(400, write[:40], ":path", endpoint)
	s.expect(401, write, ":path", endpoint, "Authorization", "")
	s.expect(403, write, ":path", endpoint, "Origin", "https://other.example")
	s.expect(404, write, ":path", endpoint, "Authorization", "Bearer "+s.otherOwner())
	s.expect(202, strings.ReplaceAll(ping, ",", ",\r\n"), ":path", endpoint)
	if harness.Contains(t, next(), `"id":1,"result":{}`); s.Exists("ran") {
		t.Error("a refused call ran")
	}
}

func TestAClientThatReadsNothingIsCutOff(t *testing.T) {
	s := serve(t, "slow_client_seconds = 1")
	// Escaping makes the reply far larger than a connection's buffers.
	s.Write("large.txt", strings.Repeat("\"\"\"\"\"\"\"\n", 5<<17))
	read := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"large.txt","max_bytes":5242880}}}`
	response, err := http.DefaultTransport.RoundTrip(s.request(t.Context(), strings.NewReader(read)))
	harness.Check(t, err)
	defer response.Body.Close()
	s.expect(200, ping)
	time.Sleep(6 * time.Second)
	if size, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Errorf("the server waited to send all %d bytes", size)
	}
	s.expect(200, read)
}

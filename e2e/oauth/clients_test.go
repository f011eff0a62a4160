//go:build hosts

package oauth_test

import (
	"bufio"
	"context"
	"html"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/offline"
)

// npmCommand prepares a program from the packages that e2e/hosts pins.
func (s *site) npmCommand(name string, args ...string) *exec.Cmd {
	script := filepath.Join(harness.Root(), "e2e", "hosts", "node_modules", name)
	if _, err := os.Stat(script); err != nil {
		harness.Lacking(s.T, name+" is not installed; scripts/test installs it")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	s.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, harness.Need(s.T, "node"), append([]string{script}, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Home, append(offline.ProxyEnv(s.T), append(s.Env, "NO_COLOR=1")...), 5*time.Second
	return cmd
}

// visit does what a person would with a URL that a client opened.
func (s *site) visit(address string) {
	s.T.Helper()
	action := regexp.MustCompile(`action="([^"]*)"`).FindStringSubmatch(s.get(address).expect(200).text)[1]
	back, err := http.Get(s.post(html.UnescapeString(action), login(account, password)).expect(303).Header.Get("Location"))
	harness.Check(s.T, err)
	defer back.Body.Close()
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func TestConformanceAuthorization(t *testing.T) {
	offline.Run(t, func() {
		s := newSite(t, "")
		// The suite sends no secret to a server that also takes public clients.
		a := s.register(fields{"redirect_uris": []string{"http://127.0.0.1/callback"}})
		cmd := s.npmCommand("@modelcontextprotocol/conformance/dist/index.js", "authorization",
			"--url", s.public, "--client-id", a.id, "--resource", s.public+"/mcp", "--port", freePort(t))
		cmd.Stderr = t.Output()
		stdout, err := cmd.StdoutPipe()
		harness.Check(t, err)
		harness.Check(t, cmd.Start())
		var report strings.Builder
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if report.WriteString(lines.Text() + "\n"); strings.HasPrefix(lines.Text(), s.public+"/oauth/authorize?") {
				s.visit(lines.Text())
			}
		}
		t.Log(report.String())
		harness.Check(t, cmd.Wait())
		if !regexp.MustCompile(`authorization-code-grant: [1-9]\d* passed, 0 failed`).MatchString(report.String()) {
			t.Fatal("the code grant did not pass")
		}
	})
}

func TestMCPRemoteSignsInAndStaysSignedIn(t *testing.T) {
	if runtime.GOOS != "linux" {
		harness.Lacking(t, "only on Linux does BROWSER keep mcp-remote from opening the real browser")
	}
	offline.Run(t, func() {
		s := newSite(t, "access_seconds = 5")
		s.Write("../browser", "#!/bin/sh\nprintf '%s\\n' \"$1\" >> \"$HOME/opened\"\n")
		harness.Check(t, os.Chmod(s.Path("../browser"), 0o755))
		s.Write("../home/opened", "")
		cmd := s.npmCommand("mcp-remote/dist/proxy.js", s.public+"/mcp", freePort(t), "--protocol", "auto")
		cmd.Env = append(cmd.Env, "BROWSER="+s.Path("../browser"))

		visited := make(chan struct{})
		go func() {
			defer close(visited)
			harness.Eventually(t, "mcp-remote opens the browser", func() bool { return strings.HasSuffix(s.Read("../home/opened"), "\n") })
			s.visit(strings.TrimSpace(s.Read("../home/opened")))
		}()
		defer func() { <-visited }()
		remote := s.Connect(cmd)
		remote.OK("write_file", harness.Args{"path": "first", "content": "signed in"})
		time.Sleep(5 * time.Second)
		remote.OK("write_file", harness.Args{"path": "second", "content": "refreshed"})
		s.Expect("first", "signed in")
		s.Expect("second", "refreshed")
		if opened := s.Read("../home/opened"); strings.Count(opened, "\n") != 1 {
			t.Errorf("want one sign-in, got:\n%s", opened)
		}
	})
}

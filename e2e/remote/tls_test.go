//go:build hosts && unix

package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

// trust makes the machine's later processes believe a certificate.
func trust(m *harness.Machine, file string) {
	if runtime.GOOS == "darwin" {
		harness.Lacking(m.T, "macOS takes no certificate from SSL_CERT_FILE")
	}
	m.Env = append(m.Env, "SSL_CERT_FILE="+file)
}

// selfSigned is a certificate for 127.0.0.1 and its key, in PEM.
func selfSigned(t *testing.T) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	harness.Check(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	harness.Check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
}

func trusting(certificate string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certificate))
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

// postTLS sends a message over HTTP/2, on a connection of its own.
func (s site) postTLS(settings *tls.Config, body string) (string, error) {
	connections := &http.Transport{TLSClientConfig: settings, ForceAttemptHTTP2: true}
	defer connections.CloseIdleConnections()
	request := s.request(s.T.Context(), strings.NewReader(body))
	request.URL.Scheme = "https"
	response, err := connections.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.Proto + " " + string(text), err
}

func TestTLSFollowsItsFiles(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	first, key := selfSigned(t)
	// As an editor on Windows saves them.
	m.Write("../cert.pem", "\ufeff"+strings.ReplaceAll(first, "\n", "\r\n"))
	m.Write("../key.pem", "\ufeff"+key)
	m.Configure("[serve]\ntls_cert = 'cert.pem'\ntls_key = 'key.pem'\nslow_client_seconds = 1")
	s := site{m.Serve(), m, m.Token("owner")}
	harness.Contains(t, s.URL, "https://127.0.0.1:")
	s.expect(400, write)

	// A quiet call outlasts the patience for slow clients.
	reply, err := s.postTLS(trusting(first), strings.Replace(wait, "50000", "4000", 1))
	harness.Check(t, err)
	harness.Contains(t, reply, "HTTP/2.0", `"status":"running"`)

	second, key := selfSigned(t)
	m.Write("../cert.pem", second)
	if _, err = s.postTLS(trusting(first), ping); err != nil {
		t.Fatalf("during a renewal: %v", err)
	}
	m.Write("../key.pem", key)
	harness.Eventually(t, "the new certificate is served", func() bool {
		_, err := s.postTLS(trusting(second), ping)
		return err == nil
	})
}

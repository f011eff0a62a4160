package web

import (
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tlsConfig is nil where a proxy does TLS, or on loopback.
func (f *Front) tlsConfig(stateDir string) (*tls.Config, error) {
	s := f.settings
	switch files := s.TLSCert != "" || s.TLSKey != ""; {
	case !files && !s.ACME:
		return nil, nil
	case files && s.ACME:
		return nil, badSetting("A certificate comes from files or by ACME, not both.").WithHint("Drop --acme, or --tls-cert and --tls-key.")
	case files && (s.TLSCert == "" || s.TLSKey == ""):
		return nil, badSetting("A certificate needs its chain and its key.").WithHint("Give both --tls-cert and --tls-key.")
	case strings.HasPrefix(f.PublicURL, "http:"):
		return nil, badSetting("With TLS the public URL must be https.").WithHint("Correct --public-url.")
	case s.ACME:
		return f.acmeConfig(stateDir)
	}
	pair := &keyPair{certFile: s.TLSCert, keyFile: s.TLSKey, log: f.log}
	if err := pair.load(); err != nil {
		return nil, badSetting("The certificate cannot be used: %v.", err).WithHint("Give --tls-cert a PEM chain, and --tls-key its key.")
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: pair.current}, nil
}

// acmeConfig answers the tls-alpn-01 challenge, which needs no second port.
func (f *Front) acmeConfig(stateDir string) (*tls.Config, error) {
	name := hostName(strings.TrimPrefix(f.PublicURL, "https://"))
	if !strings.Contains(name, ".") || net.ParseIP(name) != nil {
		return nil, badSetting("ACME needs a domain name.").WithHint("Add --public-url https://HOST, whose port 443 leads here.")
	}
	manager := &autocert.Manager{
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(name), Email: f.settings.ACMEEmail,
		Cache: autocert.DirCache(filepath.Join(stateDir, "acme")), Client: &acme.Client{DirectoryURL: f.settings.ACMEDirectory},
	}
	settings := manager.TLSConfig()
	settings.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		certificate, err := manager.GetCertificate(hello)
		if err != nil && hello.ServerName == name {
			f.log.Warn("no certificate by ACME", "error", err)
		}
		return certificate, err
	}
	return settings, nil
}

// keyPair follows files that something else renews.
type keyPair struct {
	certFile, keyFile string
	log               *slog.Logger

	mu          sync.Mutex
	certificate *tls.Certificate
	readAt      time.Time
	broken      bool
}

func (k *keyPair) load() error {
	k.readAt = time.Now()
	chain, err := readText(k.certFile)
	if err != nil {
		return err
	}
	key, err := readText(k.keyFile)
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err == nil {
		k.certificate = &certificate
	}
	return err
}

// readText drops a byte order mark, behind which a PEM decoder would miss the first block.
func readText(name string) ([]byte, error) {
	content, err := os.ReadFile(name)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return content, err
}

// current keeps the last good pair while a renewal is half written.
func (k *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.readAt) > time.Second {
		err := k.load()
		if err != nil && !k.broken {
			k.log.Warn("the certificate's files cannot be used, so the last good ones stay", "error", err)
		}
		k.broken = err != nil
	}
	return k.certificate, nil
}

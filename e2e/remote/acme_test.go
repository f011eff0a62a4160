//go:build hosts && unix

package remote

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/offline"
)

func TestACertificateComesByACMEAndIsKept(t *testing.T) {
	t.Parallel()
	pebble := harness.Need(t, "pebble")
	offline.Run(t, func() {
		const name = "gangway.example"
		m := harness.NewMachine(t)
		certificate, key := selfSigned(t)
		m.Write("../cert.pem", certificate)
		m.Write("../key.pem", key)
		trust(m, m.Path("../cert.pem"))
		directory, management := freeAddress(t), freeAddress(t)
		m.Configure(fmt.Sprintf("[serve]\nacme_directory = 'https://%s/dir'\nacme_email = 'owner@example.com'", directory))
		flags := []string{"--acme", "--public-url", "https://" + name}
		s := site{m.Serve(flags...), m, m.Token("owner")}

		_, port, err := net.SplitHostPort(s.Front.Listen)
		harness.Check(t, err)
		m.Write("../pebble.json", fmt.Sprintf(`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "tlsPort": %s, "httpPort": %[3]s,
			"certificate": "../cert.pem", "privateKey": "../key.pem", "keyAlgorithm": "ecdsa", "retryAfter": {"authz": 1, "order": 1}}}`, directory, management, port))
		authority := m.Command(pebble, "-config", "../pebble.json", "-dnsserver", loopbackDNS(t))
		authority.Env, authority.Stdout, authority.Stderr = []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0"}, t.Output(), t.Output()
		harness.Check(t, authority.Start())
		stop := func() { _, _ = authority.Process.Kill(), authority.Wait() } // It may have been stopped already.
		defer stop()
		web := &http.Client{Transport: &http.Transport{TLSClientConfig: trusting(certificate)}}
		awaitPage(t, web, "https://"+directory+"/dir")
		settings := trusting(awaitPage(t, web, "https://"+management+"/roots/0"))

		settings.ServerName = "other.example"
		if _, err := s.postTLS(settings, ping); err == nil {
			t.Error("another name got a certificate")
		}
		settings.ServerName = name
		reply, err := s.postTLS(settings, ping)
		harness.Check(t, err)
		harness.Contains(t, reply, `"result":{}`)

		stop()
		harness.Check(t, s.Stop())
		s.Front = m.Serve(flags...)
		_, err = s.postTLS(settings, ping)
		harness.Check(t, err)
	})
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func awaitPage(t *testing.T, web *http.Client, address string) string {
	var page []byte
	harness.Eventually(t, address+" answers", func() bool {
		response, err := web.Get(address)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		page, err = io.ReadAll(response.Body)
		return err == nil
	})
	return string(page)
}

// loopbackDNS is a name server, over TCP, for which every name is 127.0.0.1.
func loopbackDNS(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if err := answerQuery(conn); err != nil {
				t.Error(err)
			}
		}
	}()
	return listener.Addr().String()
}

func answerQuery(conn net.Conn) error {
	defer conn.Close()
	var size uint16
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return err
	}
	packed, err := io.ReadAll(io.LimitReader(conn, int64(size)))
	if err != nil {
		return err
	}
	var message dnsmessage.Message
	if err := message.Unpack(packed); err != nil {
		return err
	}
	message.Response = true
	if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		}}
	}
	if packed, err = message.Pack(); err == nil {
		_, err = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packed))), packed...))
	}
	return err
}

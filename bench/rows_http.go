//go:build linux

package main

import (
	"os"
	"path/filepath"
)

const bareSDK = "bare go-sdk"

func measureHTTP(l *lab) ([]row, error) {
	served, err := l.front("serve", "--workspace", l.files)
	if err != nil {
		return nil, err
	}
	return l.againstBare(served.site, "over HTTP", 2)
}

func measureRelay(l *lab) ([]row, error) {
	gateway, err := l.front("gateway")
	if err != nil {
		return nil, err
	}
	token, err := gateway.admin("machine", "add", "laptop")
	if err != nil {
		return nil, err
	}
	tokenFile := filepath.Join(l.scratch, "join-token")
	if err := os.WriteFile(tokenFile, []byte(token), 0o600); err != nil {
		return nil, err
	}
	command, err := l.installation()
	if err != nil {
		return nil, err
	}
	machine, _, err := l.daemon(command("connect", gateway.origin, "--token-file", tokenFile, "--workspace", l.files), "msg=connected")
	if err != nil {
		return nil, err
	}
	if err := gateway.awaitOnline(1); err != nil {
		return nil, err
	}
	gateway.processes = append(gateway.processes, machine)
	return l.againstBare(gateway.site, "through the relay", 3)
}

// againstBare has a row for each era of the protocol.
func (l *lab) againstBare(served site, how string, limit float64) (rows []row, err error) {
	path, text, err := l.smallFile()
	if err != nil {
		return nil, err
	}
	for _, revision := range []string{currentRevision, sessionRevision} {
		bare, err := l.bare(revision)
		if err != nil {
			return nil, err
		}
		var trials [2]trial
		for i, s := range []site{served, bare} {
			client, err := s.dial(revision)
			if err != nil {
				return nil, err
			}
			trials[i] = func() (sample, error) { return client.expect("read_file", object{"path": path}, text) }
		}
		r := row{work: "Read 1 KiB " + how + ", " + revision, peer: bareSDK, unit: ms, limit: limit}
		if err := r.compare(100*l.rounds, trials[0], trials[1]); err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (l *lab) smallFile() (path, text string, err error) {
	path, text = filepath.Join(l.files, "small.go"), sourceText(1<<10)
	return path, text, os.WriteFile(path, []byte(text), 0o644)
}

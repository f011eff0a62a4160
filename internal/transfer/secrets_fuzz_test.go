package transfer

import (
	"encoding/hex"
	"strings"
	"testing"

	"gangway/internal/ident"
)

func FuzzAMarkedSecretStaysBehind(f *testing.F) {
	f.Add("pass word", "deploy")
	f.Add("é/@:", "--verbose")
	f.Fuzz(func(t *testing.T, tail, neighbour string) {
		// The start is what must not show, wherever the rest makes the value seem to end.
		start := "x" + ident.Digest([]byte(tail + neighbour))[:9]
		value := start + tail
		b := &Bundle{
			Config: table{
				"commands": table{"c": table{"argv": []any{neighbour, "--token", value, "--api-key=" + value, "PASSWORD=" + value}}},
				"plugins":  table{"p": table{"env": table{"KEY": value}, "headers": table{"Authorization": "Bearer " + value}, "url": "https://a.invalid/?key=" + start + hex.EncodeToString([]byte(tail))}},
				"sandbox":  table{"env": []any{"SECRET=" + value}},
			},
			Workers: table{"profiles": table{"w": table{"env": table{"API_KEY": value}}}},
		}
		b.leaveSecretsOut(nil)
		if encoded, err := b.Encode(); err != nil || strings.Contains(string(encoded), start) || len(b.LeftOut) < 6 {
			t.Fatalf("%v: %s", err, encoded)
		}
	})
}

package app

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"gangway/internal/config"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
)

var update = flag.Bool("update", false, "rewrite schemas.tsv")

func TestTheEncodedSchemasAreCurrent(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	var lines []string
	for _, role := range []string{"owner", "junior", "principal"} {
		settings, err := config.Load(config.Flags{
			Workspaces: []string{t.TempDir()}, StateDir: t.TempDir(), Profile: "full", TaskRole: role,
			Toolsets: strings.Fields("files git jobs context agents browser desktop chat telemetry admin"),
		})
		if err != nil {
			t.Fatal(err)
		}
		a, err := New(settings, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		for _, listed := range a.Dispatcher.Tools(a.LocalCaller()) {
			line := derivedLine(listed)
			if role == config.RoleOwner {
				lines = append(lines, line)
			}
			if served := fmt.Sprintf("%s\t%s\t%s\n", listed.Name, listed.EncodedInput(), listed.EncodedOutput()); served != line && !*update {
				t.Errorf("%s is listed with an old schema for the role %s", listed.Name, role)
			}
		}
		a.Close()
	}
	want := []byte(strings.Join(slices.Sorted(slices.Values(lines)), ""))
	if *update {
		if err := os.WriteFile("schemas.tsv", want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(bytes.ReplaceAll(encodedSchemas, []byte("\r"), nil), want) {
		t.Error("schemas.tsv is stale: run go generate ./internal/app")
	}
}

func derivedLine(t *tool.Tool) string {
	var output []byte
	input, _ := plainjson.Marshal(t.InputSchema()) // Schemas always encode.
	if schema := t.OutputSchema(); schema != nil {
		output, _ = plainjson.Marshal(schema)
	}
	return fmt.Sprintf("%s\t%s\t%s\n", t.Name, input, output)
}

//go:build hosts && linux

package hosted_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"gangway/e2e/harness"
)

func imageCommand(t *testing.T) (argv []string) {
	t.Helper()
	dockerfile, err := os.ReadFile(filepath.Join(harness.Root(), "deploy", "Dockerfile"))
	harness.Check(t, err)
	_, last, _ := strings.Cut(string(dockerfile), "\nCMD ")
	harness.Check(t, json.Unmarshal([]byte(last), &argv))
	return argv
}

func TestTheComposeFilesServeFilesAndAddOnlyTasks(t *testing.T) {
	t.Parallel()
	host := harness.NewMachine(t).Delegating("")
	socket, _ := offerAgents(host, os.Getuid())
	for _, files := range [][]string{{"compose.yaml"}, {"compose.yaml", "compose.agents.yaml"}} {
		box := harness.NewMachine(t)
		compose := box.Command(harness.Need(t, "docker-compose"))
		for _, file := range files {
			compose.Args = append(compose.Args, "-f", filepath.Join(harness.Root(), "deploy", file))
		}
		compose.Args = append(compose.Args, "config")
		compose.Env = slices.Concat(box.Env, []string{"GANGWAY_FOLDER=" + host.Work, "GANGWAY_SOCKET_FOLDER=" + host.Dir})
		user := "10001:10001"
		if len(files) == 2 {
			user, compose.Env = "1234:1234", append(compose.Env, "GANGWAY_USER=1234:1234")
		}
		output := box.Finish(compose)
		var model struct {
			Services map[string]struct {
				User        string
				ReadOnly    bool     `yaml:"read_only"`
				CapDrop     []string `yaml:"cap_drop"`
				Command     []string
				Environment map[string]string
			}
		}
		harness.Check(t, yaml.Unmarshal([]byte(output.Stdout), &model))
		service := model.Services["gangway"]
		if output.Exit != 0 || service.User != user || !service.ReadOnly || !slices.Equal(service.CapDrop, []string{"ALL"}) {
			t.Fatalf("%v: %+v", files, output)
		}

		// Without a public URL, the image's own command would refuse to listen beyond loopback.
		if !slices.Equal(service.Command, imageCommand(t)) {
			t.Errorf("the image runs %v, and compose %v", imageCommand(t), service.Command)
		}
		outside := strings.NewReplacer("0.0.0.0:8090", "127.0.0.1:0", "=/work", "="+host.Work, "/agents/socket", socket)
		for name, value := range service.Environment {
			box.Env = append(box.Env, name+"="+outside.Replace(value))
		}
		var flags []string
		for _, flag := range service.Command[1:] {
			flags = append(flags, outside.Replace(flag))
		}
		tools := listed(box.Dial("http://"+box.Listen(service.Command[0], flags...).Listen+"/mcp", box.Token("owner")))
		if tools["write_file"] == nil || tools["run_command"] != nil || tools["git_status"] != nil || (tools["create_task"] != nil) != (len(files) == 2) {
			t.Errorf("%v offers %v", files, tools)
		}
	}
}

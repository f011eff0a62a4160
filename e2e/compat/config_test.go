package compat_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"sort"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/config"
)

// choices are tried on the keys that take one of a few words, which their types do not show.
var choices = map[string][]string{
	"profile":         {"review", "edit", "agent", "full"},
	"protocol":        {"any", "current"},
	"log_level":       {"debug", "info", "warn", "error"},
	"toolsets":        config.Toolsets(),
	"sandbox.backend": {"auto", "bubblewrap", "landlock", "seatbelt", "none"},
	"approval.remote": {"writes", "commands", "browser", "desktop"},
}

// entries are the least that a table needs, where its name is the owner's choice.
var entries = map[string]string{
	"workspaces": "workspaces.NAME.path = 'work'\n",
	"commands":   "commands.NAME.argv = ['true']\n",
	"plugins":    "plugins.NAME.command = ['true']\n",
}

type configProbe struct {
	*harness.Machine
	found surface
}

func (p configProbe) load(toml string) (*config.Settings, error) {
	p.Write("../config.toml", toml)
	return config.Load(config.Flags{Config: p.Path("../config.toml"), Workspaces: []string{p.Work}})
}

func (p configProbe) takes(key, value string) bool {
	table, _, _ := strings.Cut(key, ".")
	_, err := p.load(entries[table] + key + " = " + value)
	return err == nil
}

func TestConfiguration(t *testing.T) {
	p := configProbe{harness.NewMachine(t), surface{}}
	for _, variable := range []string{"GANGWAY_WORKER_PROFILES", "ENGINEERING_MCP_WORKER_PROFILES", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		t.Setenv(variable, "")
	}
	t.Setenv("HOME", p.Home)
	settings, err := p.load("")
	harness.Check(t, err)
	settings.StateDir = "" // It differs between systems.
	p.addTable("", reflect.TypeFor[config.File](), reflect.ValueOf(*settings))
	keeps(t, "config", p.found)
}

// addTable takes each key's default from the setting of the same name, where there is one.
func (p configProbe) addTable(prefix string, table reflect.Type, settings reflect.Value) {
	for field := range table.Fields() {
		name := field.Tag.Get("toml")
		if name == "" || name == "-" {
			continue
		}
		var inForce reflect.Value
		if settings.Kind() == reflect.Struct {
			inForce = settings.FieldByName(field.Name)
		}
		switch key, of := prefix+name, field.Type; {
		case of.Kind() == reflect.Struct:
			p.addTable(key+".", of, inForce)
		case of.Kind() == reflect.Map && of.Elem().Kind() == reflect.Struct:
			p.addTable(key+".NAME.", of.Elem(), reflect.Value{})
		default:
			p.addKey(key, tomlType(of), inForce)
		}
	}
}

func (p configProbe) addKey(key, kind string, inForce reflect.Value) {
	own := traits{"type": kind}
	if inForce.IsValid() {
		own["default"] = inForce.Interface()
		if inForce.Kind() == reflect.Slice {
			delete(own, "default")
			own[includes] = inForce.Interface()
		}
	}
	if words := choices[key]; words != nil {
		form := map[bool]string{false: "%q", true: "[%q]"}[kind != "string"]
		own[accepts] = traits{"enum": slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !p.takes(key, fmt.Sprintf(form, word)) })}
	}
	if kind == "integer" {
		usual := 1
		if inForce.IsValid() {
			usual = int(inForce.Int())
		}
		takes := func(n int) bool { return p.takes(key, fmt.Sprint(n)) }
		if !takes(usual) {
			p.T.Fatalf("%s does not take %d", key, usual)
		}
		own[accepts] = traits{
			"minimum": sort.Search(usual, takes),
			"maximum": usual + sort.Search(math.MaxInt32-usual, func(above int) bool { return !takes(usual + above + 1) }),
		}
	}
	p.found[key] = own
}

func tomlType(of reflect.Type) string {
	switch of.Kind() {
	case reflect.Pointer:
		return tomlType(of.Elem())
	case reflect.Slice:
		return "array of " + tomlType(of.Elem())
	case reflect.Map:
		return "table of " + tomlType(of.Elem())
	case reflect.Int, reflect.Int64:
		return "integer"
	default:
		return of.Kind().String()
	}
}

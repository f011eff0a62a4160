package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"text/template"
)

//go:embed *.tmpl launch.sh embedded
var sources embed.FS

// release is what the templates know about a build.
type release struct {
	Version, Maintainer string
	// Targets are written as linux_amd64.
	Targets []string
	// Owner and Home are the repository's account and page. Both are empty unless it is on GitHub.
	Owner, Home string
	// BundleSum is the bundle's SHA-256, once it is written.
	BundleSum string
}

// Only the two names are taken, since a remote's address may hold a token.
var onGitHub = regexp.MustCompile(`(?:^|[/@])github\.com[:/]([\w-]+)/([\w.-]+?)(?:\.git)?/?$`)

func releaseFrom(getenv func(string) string) (release, error) {
	r := release{Version: getenv("GANGWAY_VERSION"), Maintainer: getenv("GANGWAY_MAINTAINER"), Targets: strings.Fields(getenv("GANGWAY_TARGETS"))}
	if r.Version == "" || r.Maintainer == "" || len(r.Targets) == 0 {
		return r, errors.New("GANGWAY_VERSION, GANGWAY_MAINTAINER or GANGWAY_TARGETS is empty; run scripts/release")
	}
	if names := onGitHub.FindStringSubmatch(getenv("GANGWAY_REPOSITORY")); names != nil {
		r.Owner, r.Home = names[1], "https://github.com/"+names[1]+"/"+names[2]
	}
	return r, nil
}

// Author is the maintainer without an address.
func (r release) Author() string {
	name, _, _ := strings.Cut(r.Maintainer, " <")
	return name
}

// Bundle is the name of the MCPB file.
func (r release) Bundle() string { return "gangway_" + r.Version + ".mcpb" }

// render fills in one of the JSON templates.
func (r release) render(name string) ([]byte, error) {
	quote := func(value any) (string, error) {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	}
	parsed, err := template.New(name).Funcs(template.FuncMap{"json": quote}).ParseFS(sources, name)
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	err = parsed.Execute(&filled, r)
	return filled.Bytes(), err
}

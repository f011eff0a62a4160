package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectIn(t *testing.T, path string, parts ...string) {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	for _, part := range parts {
		if !strings.Contains(string(content), part) {
			t.Errorf("%s lacks %q", filepath.Base(path), part)
		}
	}
}

func releaseAt(t *testing.T, repository string) release {
	t.Helper()
	r, err := releaseFrom(func(name string) string {
		return map[string]string{
			"GANGWAY_VERSION": "1.2.3", "GANGWAY_MAINTAINER": `Zoë "Z" <z@example.com>`,
			"GANGWAY_TARGETS": "windows_amd64 linux_amd64 linux_arm64", "GANGWAY_REPOSITORY": repository,
		}[name]
	})
	check(t, err)
	return r
}

func TestTheRegistryEntryFollowsTheRemote(t *testing.T) {
	const (
		hosted      = "io.github.an-owner/gangway https://github.com/an-owner/a.repo/releases/download/v1.2.3/gangway_1.2.3.mcpb"
		placeholder = "invalid.example/gangway https://example.invalid/releases/download/v1.2.3/gangway_1.2.3.mcpb"
	)
	for remote, want := range map[string]string{
		"https://github.com/an-owner/a.repo":                 hosted,
		"https://user:token@github.com/an-owner/a.repo.git/": hosted,
		"git@github.com:an-owner/a.repo.git":                 hosted,
		"https://notgithub.com/an-owner/a.repo":              placeholder,
		"/srv/git/gangway":                                   placeholder,
		"":                                                   placeholder,
	} {
		encoded, err := releaseAt(t, remote).render("server.json.tmpl")
		check(t, err)
		var entry struct {
			Name     string
			Packages []struct{ Identifier string }
		}
		check(t, json.Unmarshal(encoded, &entry))
		if got := entry.Name + " " + entry.Packages[0].Identifier; got != want || strings.Contains(string(encoded), "token") {
			t.Errorf("%q gives %s", remote, encoded)
		}
	}
}

func TestTheManifestNamesItsAuthorAndSystems(t *testing.T) {
	encoded, err := releaseAt(t, "git@github.com:an-owner/gangway").render("manifest.json.tmpl")
	check(t, err)
	var manifest struct {
		Author        struct{ Name string }
		Compatibility struct{ Platforms []string }
	}
	check(t, json.Unmarshal(encoded, &manifest))
	if manifest.Author.Name != `Zoë "Z"` || !slices.Equal(manifest.Compatibility.Platforms, []string{"linux", "win32"}) {
		t.Errorf("got %+v", manifest)
	}
}

func TestManPagesKeepWhatMarkdownWouldTake(t *testing.T) {
	share := t.TempDir()
	check(t, writeManPages(share, releaseAt(t, "")))
	expectIn(t, filepath.Join(share, "man/man1/gangway.1"), "Gangway 1.2.3", "as [ALIAS=]DIR;", "gangway-setup(1)")
	if _, err := os.Stat(filepath.Join(share, "man/man1/gangway-supervise.1")); err == nil {
		t.Error("a hidden command has a page")
	}
}

// A new dependency that lacks a licence fails here, long before a release.
func TestEveryLinkedModuleHasItsNotice(t *testing.T) {
	share := t.TempDir()
	check(t, writeNotices(share, []string{"linux_amd64", "darwin_arm64", "windows_amd64"}))
	expectIn(t, filepath.Join(share, noticesFile), "\nGo go1.", "The PDFium Authors", "Upstream-Name: RE2", "cre2 source code", "\ngithub.com/ebitengine/purego v")
}

func TestUnaccountedCodeStopsARelease(t *testing.T) {
	dir := t.TempDir()
	p := linkedPackage{Dir: dir, Module: &module{Path: "example.com/m", Dir: dir}}
	if _, err := notices([]linkedPackage{p}); err == nil || !strings.Contains(err.Error(), "example.com/m has no licence") {
		t.Errorf("with no licence: %v", err)
	}
	check(t, os.WriteFile(filepath.Join(dir, "LICENSE"), []byte("Leave is given."), 0o644))
	p.EmbedFiles = []string{"engine.wasm"}
	if _, err := notices([]linkedPackage{p}); err == nil || !strings.Contains(err.Error(), "example.com/m embeds WebAssembly") {
		t.Errorf("with unknown WebAssembly: %v", err)
	}
}

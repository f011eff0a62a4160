package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesFile = "THIRD_PARTY_NOTICES.txt"

// inside is C and C++ code that a module holds as WebAssembly, or as Go translated from it.
// The module's own licence files do not cover it.
type inside struct {
	what string
	// licences name files in embedded/.
	licences []string
}

var insides = map[string]inside{
	"github.com/klippa-app/go-pdfium": {
		"This module holds PDFium and its libraries, built with Emscripten.\n" +
			"Portions of this software are copyright © The FreeType Project (www.freetype.org). All rights reserved.\n" +
			"This software is based in part on the work of the Independent JPEG Group.",
		[]string{
			"pdfium", "pdfium-binaries", "abseil", "agg23", "brotli", "emscripten", "fast_float", "freetype", "harfbuzz", "icu",
			"lcms", "libjpeg-ijg", "libjpeg-turbo", "libopenjpeg", "llvm", "musl", "simdutf", "zlib",
		},
	},
	"github.com/wasilibs/go-re2": {
		"This module holds RE2, Abseil and cre2, with the WASI SDK's C and C++ libraries.",
		[]string{"re2", "abseil", "llvm", "wasi-libc"},
	},
	"github.com/ncruces/go-sqlite3-wasm/v6": {what: "This module holds SQLite, which its authors have put in the public domain: https://sqlite.org/copyright.html"},
}

// linkedPackage is what go list says of a package.
type linkedPackage struct {
	Dir        string
	EmbedFiles []string
	Module     *module
}

type module struct {
	Path, Version, Dir string
	Main               bool
}

func linked(target string) ([]linkedPackage, error) {
	system, processor, _ := strings.Cut(target, "_")
	list := exec.Command("go", "list", "-deps", "-json=Dir,EmbedFiles,Module", "gangway/cmd/gangway")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0"), os.Stderr
	output, err := list.Output()
	var packages []linkedPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		packages = append(packages, linkedPackage{})
		err = decoder.Decode(&packages[len(packages)-1])
	}
	return packages, err
}

func writeNotices(share string, targets []string) error {
	var packages []linkedPackage
	for _, target := range targets {
		more, err := linked(target)
		if err != nil {
			return fmt.Errorf("listing the packages for %s: %w", target, err)
		}
		packages = append(packages, more...)
	}
	text, err := notices(packages)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(share, noticesFile), text)
}

// component is a module, or Go itself, with the folders of its linked packages and those above them.
type component struct {
	version, root string
	dirs          map[string]bool
}

func components(packages []linkedPackage) (map[string]*component, error) {
	goroot, err := exec.Command("go", "env", "GOROOT", "GOVERSION").Output()
	if err != nil {
		return nil, err
	}
	root, version, _ := strings.Cut(strings.TrimSpace(string(goroot)), "\n")
	all := map[string]*component{"Go": {version, root, map[string]bool{root: true}}}
	for _, p := range packages {
		module := p.Module
		if module == nil || module.Main {
			continue
		}
		isWasm := func(name string) bool { return strings.HasSuffix(name, ".wasm") }
		if _, known := insides[module.Path]; !known && slices.ContainsFunc(p.EmbedFiles, isWasm) {
			return nil, fmt.Errorf("%s embeds WebAssembly: say what is inside it, in packaging/notices.go", module.Path)
		}
		if all[module.Path] == nil {
			all[module.Path] = &component{module.Version, module.Dir, map[string]bool{}}
		}
		for dir := p.Dir; strings.HasPrefix(dir, module.Dir); dir = filepath.Dir(dir) {
			all[module.Path].dirs[dir] = true
		}
	}
	if re2 := all["github.com/wasilibs/go-re2"]; re2 != nil {
		// Its notice lies with the C++ source, which is not a linked package.
		re2.dirs[filepath.Join(re2.root, "internal", "cre2")] = true
	}
	return all, nil
}

var legalName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|unlicense)(-\w+)?(\.txt|\.md)?$`)

// notice is one text that must go with the binary.
type notice struct{ name, text string }

func (c *component) notices(module string) ([]notice, error) {
	var found []notice
	for _, dir := range slices.Sorted(maps.Keys(c.dirs)) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !legalName.MatchString(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			found = append(found, notice{filepath.ToSlash(path[len(c.root)+1:]), string(text)})
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no licence file in %s", module, c.root)
	}
	for _, name := range insides[module].licences {
		text, err := sources.ReadFile("embedded/" + name + ".txt")
		if err != nil {
			return nil, err
		}
		found = append(found, notice{name, string(text)})
	}
	return found, nil
}

func notices(packages []linkedPackage) ([]byte, error) {
	all, err := components(packages)
	if err != nil {
		return nil, err
	}
	out := []byte("Gangway includes the following software. Some of it is linked on only one system.\n")
	shown, rule := map[string]string{}, strings.Repeat("=", 78)
	for _, module := range slices.Sorted(maps.Keys(all)) {
		found, err := all[module].notices(module)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, "\n%s\n%s %s\n%s\n", rule, module, all[module].version, rule)
		if what := insides[module].what; what != "" {
			out = fmt.Appendf(out, "\n%s\n", what)
		}
		for _, n := range found {
			text := strings.Trim(n.text, "\r\n")
			if first, repeated := shown[text]; repeated {
				text = "The same text as " + first + ", above."
			} else {
				shown[text] = n.name + " of " + module
			}
			out = fmt.Appendf(out, "\n--- %s\n\n%s\n", n.name, text)
		}
	}
	return out, nil
}

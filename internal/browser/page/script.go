package page

import (
	"embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed script/*.js
var scripts embed.FS

// Script is JavaScript modules, in the order in which they import each other. The functions that
// they export join the library, which is `this` in [Frame.Eval].
//
// Of module syntax, only `import { a, b } from "…";` and `export function` are understood.
// Whatever the path, an import comes from the library.
type Script struct{ linked func() string }

// NewScript does no work until the script is first used.
func NewScript(modules ...string) *Script {
	return &Script{linked: sync.OnceValue(func() string { return link(modules) })}
}

// library is what every world starts with.
var library = sync.OnceValue(func() string {
	var modules []string
	for _, name := range []string{"dom", "password", "aria", "outline", "text"} {
		source, _ := scripts.ReadFile("script/" + name + ".js") // They are embedded.
		modules = append(modules, string(source))
	}
	return link(modules)
})

// link makes one function of modules, since an isolated world cannot import any.
func link(modules []string) string {
	imports := regexp.MustCompile(`(?m)^import (\{[^}]*\}) from "[^"]*";`)
	exports := regexp.MustCompile(`(?m)^export ((?:async )?function\*? (\w+))`)
	var out strings.Builder
	out.WriteString("function (library) {\n\"use strict\";\nlibrary ??= {};\n")
	for _, module := range modules {
		out.WriteString("{\n" + exports.ReplaceAllString(imports.ReplaceAllString(module, "const $1 = library;"), "$1") + "\n")
		for _, exported := range exports.FindAllStringSubmatch(module, -1) {
			out.WriteString("library." + exported[2] + " = " + exported[2] + ";\n")
		}
		out.WriteString("}\n")
	}
	return out.String() + "return library;\n}"
}

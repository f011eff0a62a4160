package act

import (
	"context"
	"embed"
	"sync"

	"gangway/internal/browser/page"
)

//go:embed script/*.js
var modules embed.FS

var script = sync.OnceValue(func() *page.Script {
	var sources []string
	for _, name := range []string{"field", "aim", "find", "quiet"} {
		source, _ := modules.ReadFile("script/" + name + ".js") // They are embedded.
		sources = append(sources, string(source))
	}
	return page.NewScript(sources...)
})

// exported calls a function of the script, which a document that came after Install lacks.
func exported(name string) string {
	return `function (...args) { if (!this.aim) throw "` + page.ReasonStale + `"; return this.` + name + `(...args); }`
}

// inFrame runs a function of the script, and returns the document in which it ran.
func inFrame(ctx context.Context, frame *page.Frame, out any, name string, args ...any) (page.Document, error) {
	document := frame.Document()
	if err := frame.Install(ctx, script()); err != nil {
		return document, err
	}
	return document, document.Eval(ctx, out, exported(name), args...)
}

// onElement runs a function of the script whose first argument is an element.
func onElement(ctx context.Context, element page.Element, out any, name string, args ...any) error {
	if err := element.Frame().Install(ctx, script()); err != nil {
		return err
	}
	return element.Eval(ctx, out, exported(name), args...)
}

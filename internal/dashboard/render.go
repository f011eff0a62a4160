package dashboard

import (
	"bytes"
	"embed"
	"html/template"
	"sync"

	"gangway/internal/dashboard/view"
)

//go:embed templates static
var assets embed.FS

// renderer parses each page when it is first shown.
type renderer struct {
	commandFlags string
	parsed       sync.Map
}

// render runs layout.html with the page's own file, and with the parts that all pages share.
func (r *renderer) render(page view.Page) ([]byte, error) {
	parse, _ := r.parsed.LoadOrStore(page.Name, sync.OnceValues(func() (*template.Template, error) {
		return template.New("layout.html").Funcs(templateFuncs(r.commandFlags)).
			ParseFS(assets, "templates/layout.html", "templates/part_*.html", "templates/"+string(page.Name)+".html")
	}))
	parsed, err := parse.(func() (*template.Template, error))()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, page)
	return out.Bytes(), err
}

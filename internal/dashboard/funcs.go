package dashboard

import "html/template"

// templateFuncs are what templates may call.
func templateFuncs() template.FuncMap { return template.FuncMap{} }

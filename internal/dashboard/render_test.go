package dashboard

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"gangway/internal/dashboard/view"
)

const hostile = `<script>alert(1)</script>"'><img src=x>`

// fill gives every field a value, and every list two.
func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1_800_000_000, 0)))
	case v.Type() == reflect.TypeFor[view.Href]():
		v.SetString(string(view.Root))
	case v.Kind() == reflect.String:
		v.SetString(hostile)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(3)
	case v.CanFloat():
		v.SetFloat(30)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0))
		fill(v.Index(1))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	}
}

func TestEveryPageRendersEmptyAndFull(t *testing.T) {
	var r renderer
	for name, body := range map[view.Name]any{
		view.HomePage: &view.Home{}, view.CallsPage: &view.Calls{}, view.EventsPage: &view.Events{}, view.TracePage: &view.Trace{},
		view.JobsPage: &view.Jobs{}, view.JobPage: &view.Job{}, view.TasksPage: &view.Tasks{}, view.TaskPage: &view.Task{},
		view.ChangesPage: &view.Changes{}, view.ChangePage: &view.Change{}, view.LeasesPage: &view.Leases{},
		view.MachinesPage: &view.Machines{}, view.PluginsPage: &view.Plugins{}, view.LoginPage: &view.Login{}, view.ProblemPage: &view.Problem{},
	} {
		page := view.Page{Name: name, Body: body}
		if _, err := r.render(page); err != nil {
			t.Errorf("empty %s: %v", name, err)
		}
		fill(reflect.ValueOf(&page).Elem())
		fill(reflect.ValueOf(body).Elem())
		page.Name = name
		html, err := r.render(page)
		if text := string(html); err != nil || !strings.Contains(text, "&lt;script&gt;") || strings.Contains(text, "<script>alert") || strings.Contains(text, "<img src=x") {
			t.Errorf("full %s: %v\n%s", name, err, html)
		}
	}
}

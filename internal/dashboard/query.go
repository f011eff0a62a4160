package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"gangway/internal/dashboard/view"
	"gangway/internal/fault"
)

const (
	pageRows = 50
	// One page of a search looks at no more than siftBatches × siftBatch rows.
	siftBatch   = 100
	siftBatches = 10

	maxQueryBytes = 2 << 10
	cursorName    = "before"
)

// href is the address of a page. pairs are names and values, and those with no value are left out.
func href(path string, pairs ...string) view.Href {
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			values.Set(pair[0], pair[1])
		}
	}
	return view.Href((&url.URL{Path: root + path, RawQuery: values.Encode()}).String())
}

// with is the address of the present page, with one parameter set or removed.
func with(r *http.Request, name, value string) view.Href {
	var pairs []string
	for key, values := range r.URL.Query() {
		if key != name {
			pairs = append(pairs, key, values[0])
		}
	}
	return href(strings.TrimPrefix(r.URL.Path, root), append(pairs, name, value)...)
}

func checkQuery(r *http.Request) error {
	if len(r.URL.RawQuery) > maxQueryBytes {
		return fault.New(fault.InvalidRequest, "query_too_long", "The search is too long.").WithHint("Search for a part of it.")
	}
	return nil
}

// number reads an offset or a cursor, and is 0 for none.
func number(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if text == "" || err == nil && n >= 0 {
		return n, nil
	}
	return 0, fault.New(fault.InvalidRequest, "invalid_cursor", "The link's place in the list is not a number.").WithHint("It may have been cut short. Start from the first page.")
}

// cursorAt is the opposite of number.
func cursorAt(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// query is the search, the filters and the place in a list that an address asks for.
type query struct {
	request *http.Request
	values  url.Values
	filters view.Filters
}

func choice(name, label string, options ...string) view.Field {
	return view.Field{Name: name, Label: label, Options: options}
}

func box(name, label string) view.Field { return view.Field{Name: name, Label: label} }

func newQuery(r *http.Request, path string, fields ...view.Field) query {
	q := query{request: r, values: r.URL.Query()}
	q.filters = view.Filters{Action: href(path), Query: q.get("q"), Fields: fields, Active: q.get("q") != ""}
	for i, field := range fields {
		value := q.get(field.Name)
		fields[i].Value, q.filters.Active = value, q.filters.Active || value != ""
		if value != "" && field.Options != nil && !slices.Contains(field.Options, value) {
			fields[i].Options = append(fields[i].Options, value)
		}
	}
	return q
}

func (q query) get(name string) string { return strings.TrimSpace(q.values.Get(name)) }

// is reports whether a filter admits a value.
func (q query) is(name, value string) bool { return q.get(name) == "" || q.get(name) == value }

// finds reports whether the search is in one of a row's texts, as they are shown.
func (s *source) finds(q query, texts ...string) bool {
	wanted := strings.ToLower(q.filters.Query)
	return wanted == "" || slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(strings.ToLower(text), wanted) && strings.Contains(strings.ToLower(s.mask(text)), wanted)
	})
}

// listOf is a page of rows. older is the cursor of the next, or empty.
func listOf[Row any](q query, rows []Row, older string) *view.List[Row] {
	list := &view.List[Row]{Filters: q.filters, Rows: rows}
	if older != "" {
		list.Older = with(q.request, cursorName, older)
	}
	if q.get(cursorName) != "" {
		list.Newest = with(q.request, cursorName, "")
	}
	return list
}

// sift fills a page from a short list that has no index. fetch returns up to
// siftBatch rows after a cursor, each with the cursor that follows it.
func sift[Row any](q query, fetch func(before string) ([]Row, []string, error), admits func(Row) bool) (*view.List[Row], error) {
	var kept []Row
	cursor := q.get(cursorName)
	for range siftBatches {
		rows, cursors, err := fetch(cursor)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			if admits(row) {
				if len(kept) == pageRows {
					return listOf(q, kept, cursor), nil
				}
				kept = append(kept, row)
			}
			cursor = cursors[i]
		}
		if len(rows) < siftBatch {
			return listOf(q, kept, ""), nil
		}
	}
	return listOf(q, kept, cursor), nil
}

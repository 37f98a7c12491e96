package collection

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

// The errors of Get. Any other, and any of List, is a fault in the query.
var (
	ErrNoItem      = errors.New("no item has that key")
	ErrRepeatedKey = errors.New("several items have that key")
)

const emptyPrefix = "empty."

// IsReserved reports whether a query uses a name for something other than a filter.
func IsReserved(name string) bool {
	return slices.Contains([]string{"search", "facets", "select", "sort", "limit", "offset"}, name) || strings.HasPrefix(name, emptyPrefix)
}

// Page is the answer to a query.
type Page struct {
	Items  []json.RawMessage  `json:"items"`
	Total  int                `json:"total"` // items that match, on all pages
	Offset int                `json:"offset"`
	Limit  int                `json:"limit"`
	Facets map[string][]Facet `json:"facets,omitempty"`
}

// List answers a query.
func (c *Collection) List(query url.Values) (Page, error) {
	most := cmp.Or(c.spec.MaxLimit, DefaultMaxLimit)
	limit, limitErr := count(query, "limit", DefaultLimit)
	offset, offsetErr := count(query, "offset", 0)
	selected, selectErr := c.selected(query)
	items, matchErr := c.matching(query)
	if err := cmp.Or(limitErr, offsetErr, selectErr, matchErr); err != nil {
		return Page{}, err
	}
	page := Page{Items: []json.RawMessage{}, Total: len(items), Offset: offset, Limit: min(limit, most), Facets: map[string][]Facet{}}
	for _, field := range list(query, "facets") {
		if err := allow("facets", field, c.spec.Facets); err != nil {
			return Page{}, err
		}
		page.Facets[field] = c.columns[field].facets(items)
	}
	for _, order := range slices.Backward(list(query, "sort")) {
		field, descending := strings.CutPrefix(order, "-")
		if err := allow("sort", field, c.spec.Sort); err != nil {
			return Page{}, err
		}
		items = c.columns[field].sort(items, descending)
	}
	items = items[min(offset, len(items)):]
	for _, item := range items[:min(page.Limit, len(items))] {
		page.Items = append(page.Items, c.show(item, selected))
	}
	return page, nil
}

// Get returns the item that has a key. The query may hold select.
func (c *Collection) Get(key string, query url.Values) (json.RawMessage, error) {
	for name := range query {
		if name != "select" {
			return nil, fmt.Errorf("one item takes only select, not %q", name)
		}
	}
	selected, err := c.selected(query)
	if err != nil {
		return nil, err
	}
	var ids []int32
	if c.spec.Key != "" {
		ids = c.columns[c.spec.Key].find(key)
	}
	switch {
	case len(ids) == 0:
		return nil, ErrNoItem
	case len(ids) > 1 || c.byKey[ids[0]] == repeatedKey:
		return nil, ErrRepeatedKey
	}
	return c.show(c.byKey[ids[0]], selected), nil
}

func (c *Collection) show(item int32, fields []string) json.RawMessage {
	if len(fields) == 0 {
		return json.RawMessage(c.items[item])
	}
	return appendSelected(nil, gjson.Parse(c.items[item]), fields, 0)
}

func (c *Collection) selected(query url.Values) ([]string, error) {
	fields := list(query, "select")
	if len(fields) == 0 {
		return c.spec.Select, nil
	}
	if len(fields) > maxSelected {
		return nil, fmt.Errorf("select takes at most %d fields", maxSelected)
	}
	for _, field := range fields {
		inside := func(allowed string) bool { return strings.HasPrefix(field, allowed+".") }
		if len(c.spec.Select) > 0 && !slices.ContainsFunc(c.spec.Select, inside) {
			if err := allow("select", field, c.spec.Select); err != nil {
				return nil, err
			}
		}
	}
	return fields, nil
}

// matching returns the items that pass every filter and the search, in the file's order.
func (c *Collection) matching(query url.Values) ([]int32, error) {
	items := sequence(len(c.items))
	for _, name := range slices.Sorted(maps.Keys(query)) {
		field, asksEmpty := strings.CutPrefix(name, emptyPrefix)
		if !asksEmpty && IsReserved(name) {
			continue
		}
		if err := allow("filters", field, c.spec.Filters); err != nil {
			return nil, err
		}
		col, values := c.columns[field], query[name]
		wanted, keepIfFound := make([]bool, len(col.values)), true
		if asksEmpty {
			empty, err := strconv.ParseBool(cmp.Or(values[0], "true"))
			if err != nil || len(values) > 1 {
				return nil, fmt.Errorf("%s must be either true or false", name)
			}
			for id, v := range col.values {
				wanted[id] = !v.empty()
			}
			keepIfFound, values = !empty, nil
		}
		for _, v := range values {
			for _, id := range col.find(v) {
				wanted[id] = true
			}
		}
		items = slices.DeleteFunc(items, func(item int32) bool {
			return slices.ContainsFunc(col.of(item), func(id int32) bool { return wanted[id] }) != keepIfFound
		})
	}
	return c.search(items, strings.Fields(fold(norm.NFC.String(strings.Join(query["search"], " ")))))
}

func (c *Collection) search(items []int32, words []string) ([]int32, error) {
	switch {
	case len(words) > 0 && len(c.spec.Search) == 0:
		return nil, errors.New("this collection has no fields to search")
	case len(words) > maxSearchWords:
		return nil, fmt.Errorf("search takes at most %d words", maxSearchWords)
	}
	for _, word := range words {
		items = slices.DeleteFunc(items, func(item int32) bool { return !strings.Contains(c.texts[item], word) })
	}
	return items, nil
}

func allow(use, field string, allowed []string) error {
	switch {
	case slices.Contains(allowed, field):
		return nil
	case len(allowed) == 0:
		return fmt.Errorf("%q is not allowed: this collection has no fields for %s", field, use)
	}
	return fmt.Errorf("%q is not allowed: the fields for %s are %s", field, use, strings.Join(allowed, ", "))
}

// list returns the different names in a parameter, which may have commas or be repeated.
func list(query url.Values, parameter string) (names []string) {
	seen := map[string]bool{"": true}
	for name := range strings.SplitSeq(strings.Join(query[parameter], ","), ",") {
		if name = strings.TrimSpace(name); !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func count(query url.Values, parameter string, usual int) (int, error) {
	if !query.Has(parameter) {
		return usual, nil
	}
	n, err := strconv.Atoi(query.Get(parameter))
	if err != nil || n < 0 || len(query[parameter]) > 1 {
		return 0, fmt.Errorf("%s must be one whole number, from 0 up", parameter)
	}
	return n, nil
}

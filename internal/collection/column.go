package collection

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

// kind is the type of a value. Kinds sort in this order.
type kind uint8

const (
	number kind = iota
	text
	boolean
	object // with members. It is not empty, and nothing equals it.
)

// value is comparable: 1 and 1.0 are one value, as are the two ways to write é.
type value struct {
	kind kind
	text string
}

func (v value) empty() bool { return v == value{kind: text} }

// valueOf takes anything but an array. Null and {} have no value.
func valueOf(node gjson.Result) (v value, ok bool) {
	switch node.Type {
	case gjson.String:
		return value{text, norm.NFC.String(node.Str)}, true
	case gjson.Number:
		return numberValue(node.Raw), true
	case gjson.True, gjson.False:
		return value{boolean, node.Raw}, true
	}
	return value{kind: object}, node.IsObject() && strings.Contains(node.Raw, ":")
}

// numberValue keeps every digit of an integer, which may be an id.
func numberValue(literal string) value {
	if strings.ContainsAny(literal, ".eE") {
		if f, err := strconv.ParseFloat(literal, 64); err == nil {
			literal = strconv.FormatFloat(f, 'f', -1, 64)
		}
	}
	return value{number, literal}
}

func (v value) MarshalJSON() ([]byte, error) {
	if v.kind == text {
		return json.Marshal(v.text)
	}
	return []byte(v.text), nil
}

func fold(s string) string { return strings.ToLower(strings.ToUpper(s)) }

// sortKey is a value, prepared for many comparisons.
type sortKey struct {
	value
	number float64
	folded string
}

func (v value) sortKey() sortKey {
	key := sortKey{value: v}
	// Spreadsheets export numbers in quotes.
	if v.kind == number || strings.Trim(v.text, "-.0123456789") == "" && gjson.Valid(v.text) {
		key.kind = number
		key.number, _ = strconv.ParseFloat(v.text, 64) // past the range it is infinite
	} else {
		key.folded = fold(v.text)
	}
	return key
}

func (a *sortKey) compare(b *sortKey) int {
	if c := cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.number, b.number), strings.Compare(a.folded, b.folded)); c != 0 {
		return c
	}
	if a.number < 0 { // integers too close for a float to tell apart
		a, b = b, a
	}
	return strings.Compare(a.text, b.text)
}

// column holds the values of one field, each by a number.
type column struct {
	values []value
	ids    map[value]int32
	cells  []int32 // the ids of each item in turn, with none twice in an item
	starts []int32 // of each item in cells, and then the end
	latest []int32 // for each id, one more than the last item that has it
	ranks  []int32 // for each id, its place in order, if the field can be sorted by
}

func newColumn() *column { return &column{ids: map[value]int32{}, starts: []int32{0}} }

func (c *column) add(v value) {
	id, ok := c.ids[v]
	if !ok {
		id = int32(len(c.values))
		c.ids[v], c.values, c.latest = id, append(c.values, v), append(c.latest, 0)
	}
	if item := int32(len(c.starts)); c.latest[id] != item {
		c.cells, c.latest[id] = append(c.cells, id), item
	}
}

func (c *column) endItem() { c.starts = append(c.starts, int32(len(c.cells))) }

func (c *column) of(item int32) []int32 { return c.cells[c.starts[item]:c.starts[item+1]] }

// find returns the values that a query's text can mean, since a URL has no types.
func (c *column) find(query string) (ids []int32) {
	for _, v := range []value{{text, norm.NFC.String(query)}, numberValue(query), {boolean, query}} {
		if id, ok := c.ids[v]; ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *column) rank() {
	keys, order := make([]sortKey, len(c.values)), sequence(len(c.values))
	for id, v := range c.values {
		keys[id] = v.sortKey()
	}
	slices.SortFunc(order, func(a, b int32) int { return keys[a].compare(&keys[b]) })
	c.ranks = make([]int32, len(order))
	for rank, id := range order {
		c.ranks[id] = int32(rank)
	}
	if id, ok := c.ids[value{kind: text}]; ok {
		c.ranks[id] = unranked
	}
}

// unranked is the rank of the empty string, which sorts as no value does.
const unranked = -1

// sort orders items by their first values, with those that have none last. It is
// stable, and counts instead of comparing.
func (c *column) sort(items []int32, descending bool) []int32 {
	last := int32(len(c.values))
	places, next := make([]int32, len(items)), make([]int32, last+2)
	for i, item := range items {
		switch ids := c.of(item); {
		case len(ids) == 0 || c.ranks[ids[0]] == unranked:
			places[i] = last
		case descending:
			places[i] = last - 1 - c.ranks[ids[0]]
		default:
			places[i] = c.ranks[ids[0]]
		}
		next[places[i]+1]++
	}
	for place := range last {
		next[place+1] += next[place]
	}
	sorted := make([]int32, len(items))
	for i, item := range items {
		sorted[next[places[i]]] = item
		next[places[i]]++
	}
	return sorted
}

// Facet is a value, and how many items have it.
type Facet struct {
	Value json.Marshaler `json:"value"`
	Count int            `json:"count"`
}

// facets returns the most common values first, and equals in the file's order.
func (c *column) facets(items []int32) []Facet {
	counts := make([]int, len(c.values))
	for _, item := range items {
		for _, id := range c.of(item) {
			counts[id]++
		}
	}
	ids := slices.DeleteFunc(sequence(len(counts)), func(id int32) bool {
		return counts[id] == 0 || c.values[id].kind == object || c.values[id].empty()
	})
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Or(counts[b]-counts[a], int(a-b)) })
	facets := make([]Facet, min(len(ids), MaxFacetValues))
	for i := range facets {
		facets[i] = Facet{c.values[ids[i]], counts[ids[i]]}
	}
	return facets
}

func sequence(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

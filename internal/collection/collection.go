// Package collection answers queries over a JSON array of objects.
//
// A field is a dotted path, and goes through arrays, so an item has any number
// of values for it. Parse turns each field into a column of small numbers, and a
// query reads only those and the items of its page.
package collection

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Spec says which fields a query may use, and for what.
type Spec struct {
	Key                           string // "" if items cannot be looked up
	Filters, Search, Facets, Sort []string
	// Select, unless it is empty, is all that is ever shown of an item.
	Select   []string
	MaxLimit int // by default DefaultMaxLimit
}

// The limits of a collection.
const (
	MaxFileSize     = 128 << 20
	DefaultLimit    = 50
	DefaultMaxLimit = 1000
	MaxFacetValues  = 1000
	maxSearchWords  = 32
	maxSelected     = 256
	maxArrayDepth   = 32
)

// Collection is one version of a file. It is safe for concurrent use.
type Collection struct {
	spec    Spec
	items   []string // as they are in the file
	columns map[string]*column
	texts   []string // of each item's search fields, folded
	byKey   []int32  // the item that has each value of the key's column, or repeatedKey
}

const repeatedKey = -1

// SyntaxError says where a file is malformed.
type SyntaxError struct {
	Line, Column int
	Problem      string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

func faultAt(text []byte, offset int, problem string) error {
	before := text[:offset]
	return &SyntaxError{bytes.Count(before, []byte{'\n'}) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1, problem}
}

// checkSyntax accepts a JSON array.
func checkSyntax(text []byte) error {
	if !utf8.Valid(text) {
		for offset := 0; ; {
			r, size := utf8.DecodeRune(text[offset:])
			if r == utf8.RuneError && size == 1 {
				return faultAt(text, offset, "this is not UTF-8: save the file as UTF-8")
			}
			offset += size
		}
	}
	if !json.Valid(text) {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
		offset, problem := max(int(syntax.Offset)-1, 0), syntax.Error()
		// The library shows only the first byte of a character, such as a curly quote.
		if r, size := utf8.DecodeRune(text[offset:]); size > 1 {
			problem = fmt.Sprintf("invalid character %#U: use plain spaces and straight quotes", r)
		}
		return faultAt(text, offset, problem)
	}
	if rest := bytes.TrimLeftFunc(text, unicode.IsSpace); rest[0] != '[' {
		return faultAt(text, len(text)-len(rest), "the file must hold an array of objects")
	}
	return nil
}

// Parse reads a file. Errors: *SyntaxError.
func Parse(spec Spec, file []byte) (*Collection, error) {
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), file)
	if err == nil {
		err = checkSyntax(text)
	}
	if err != nil {
		return nil, err
	}
	c := &Collection{spec: spec, columns: map[string]*column{}}
	for _, field := range slices.Concat(spec.Filters, spec.Facets, spec.Sort, []string{spec.Key}) {
		if field != "" {
			c.columns[field] = newColumn()
		}
	}
	var fields []member
	gjson.Parse(string(text)).ForEach(func(_, item gjson.Result) bool {
		if !item.IsObject() {
			err = faultAt(text, item.Index, fmt.Sprintf("item %d is not an object", len(c.items)+1))
			return false
		}
		fields = appendMembers(fields[:0], item)
		c.add(item.Raw, fields)
		return true
	})
	if err != nil {
		return nil, err
	}
	for _, field := range spec.Sort {
		c.columns[field].rank()
	}
	c.indexKeys()
	return c, nil
}

func (c *Collection) add(item string, fields []member) {
	c.items = append(c.items, item)
	for field, col := range c.columns {
		eachValue(fields, field, col.add)
		col.endItem()
	}
	if len(c.spec.Search) > 0 {
		var text strings.Builder
		for _, field := range c.spec.Search {
			eachValue(fields, field, func(v value) { text.WriteString(v.text + "\n") })
		}
		c.texts = append(c.texts, fold(text.String()))
	}
}

func (c *Collection) indexKeys() {
	col := c.columns[c.spec.Key]
	if col == nil {
		return
	}
	for item := range int32(len(c.items)) {
		for _, id := range col.of(item) {
			// Values are numbered in the order in which they first appear.
			if int(id) == len(c.byKey) {
				c.byKey = append(c.byKey, item)
			} else {
				c.byKey[id] = repeatedKey
			}
		}
	}
}

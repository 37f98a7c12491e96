package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/wsfsd/wsfsd/workspace/remote"
)

// table is how go-toml decodes a table. Decoding into structs would match keys
// in any case, and word its errors in Go's types.
type table = map[string]any

// value is a part of a document, with its place. Its methods record a fault and
// return a zero result, so that one run reports every fault. An absent value
// gives zero results and no faults.
type value struct {
	doc  *document
	name string
	key  string // dotted, for messages
	at   *position
	data any
}

func (v value) present() bool { return v.data != nil }

func (v value) fail(problem string) {
	v.doc.faults = append(v.doc.faults, Error{File: v.doc.name, Line: v.at.line, Key: v.key, Problem: problem})
}

func (v value) check(err error) {
	if err != nil {
		v.fail(err.Error())
	}
}

func (v value) field(name string) value {
	t, _ := v.data.(table)
	return value{doc: v.doc, name: name, key: dotted(v.key, name), at: cmp.Or(v.at.fields[name], v.at), data: t[name]}
}

func (v value) required(name string) value {
	field := v.field(name)
	if _, isTable := v.data.(table); isTable && !field.present() {
		field.fail("is missing")
	}
	return field
}

// fields returns the contents of a table, in the file's order.
func (v value) fields() []value {
	t, ok := v.data.(table)
	if !ok && v.present() {
		v.fail("must be a table, as in [" + v.key + "]")
	}
	fields := make([]value, 0, len(t))
	for name := range t {
		fields = append(fields, v.field(name))
	}
	slices.SortFunc(fields, func(a, b value) int { return cmp.Or(a.at.line-b.at.line, cmp.Compare(a.name, b.name)) })
	return fields
}

// allow checks that v is a table with no other keys.
func (v value) allow(names ...string) {
	for _, field := range v.fields() {
		if !slices.Contains(names, field.name) {
			field.fail("unknown key: the keys here are " + strings.Join(names, ", "))
		}
	}
}

// items returns the contents of a list, or fails with the problem.
func (v value) items(problem string) []value {
	list, ok := v.data.([]any)
	if !ok && v.present() {
		v.fail(problem)
	}
	items := make([]value, len(list))
	for i := range list {
		items[i] = value{doc: v.doc, key: v.key, at: v.at, data: list[i]}
		if i < len(v.at.items) {
			items[i].at = v.at.items[i]
		}
	}
	return items
}

// text returns a string that is not empty.
func (v value) text() string {
	text, ok := v.data.(string)
	switch {
	case !v.present():
	case !ok:
		v.fail("must be a string in quotes")
	case text == "":
		v.fail("cannot be empty")
	case strings.ContainsFunc(text, unicode.IsControl):
		v.fail(`holds a control character: separate directories with / and not \`)
	default:
		return text
	}
	return ""
}

func (v value) boolean() bool {
	b, ok := v.data.(bool)
	if !ok && v.present() {
		v.fail("must be true or false, without quotes")
	}
	return b
}

func (v value) reject(problem string, names ...string) {
	for _, name := range names {
		if field := v.field(name); field.present() {
			field.fail(problem)
		}
	}
}

// location returns a URL as it is written, or an absolute path.
func (v value) location() string {
	if text, _ := v.data.(string); remote.IsURL(text) {
		return v.text()
	}
	return v.path()
}

// prose returns text of any number of lines, which end alike however the file was saved.
func (v value) prose() string {
	text, ok := v.data.(string)
	if !ok && v.present() {
		v.fail("must be a string in quotes")
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

func (v value) duration() time.Duration {
	text, _ := v.data.(string)
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if v.present() && (err != nil || d < 100*time.Millisecond) {
		v.fail(`must be a time of at least 100ms, in quotes, such as "30s" or "5m"`)
	}
	return d
}

// texts returns a list of strings, each of which it gives to check.
func (v value) texts(check func(item value, text string)) (all []string) {
	for _, item := range v.items(`must be a list of strings, as in ["a", "b"]`) {
		if text := item.text(); text != "" {
			check(item, text)
			all = append(all, text)
		}
	}
	return all
}

// path returns an absolute path, for one that may start at the file or at "~/".
func (v value) path() string {
	path := v.text()
	switch {
	case path == "":
		return ""
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		v.check(err)
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(v.doc.dir, path)
}

package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// document is a config file that is being read.
type document struct {
	name   string // as the user gave it
	dir    string // where relative paths start
	faults []Error
}

const maxFaults = 20

// err returns the first faults, in the file's order.
func (d *document) err() error {
	slices.SortStableFunc(d.faults, func(a, b Error) int { return cmp.Compare(a.Line, b.Line) })
	var errs []error
	for i := range d.faults {
		if len(errs) < maxFaults && !slices.Contains(d.faults[:i], d.faults[i]) {
			errs = append(errs, &d.faults[i])
		}
	}
	return errors.Join(errs...)
}

func decode(name, dir string, text []byte) (value, error) {
	var top table
	if err := toml.Unmarshal(text, &top); err != nil {
		return value{}, syntaxError(name, text, err)
	}
	if len(top) == 0 {
		// Carrying on would serve the repository without the rules that the file once had.
		return value{}, &Error{File: name, Line: 1, Problem: "the file sets nothing: add [workspace.NAME], or leave out --config"}
	}
	return value{doc: &document{name: name, dir: dir}, at: locate(text), data: top}, nil
}

// syntaxError does not quote the line, which may hold a URL with a password.
func syntaxError(name string, text []byte, err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", name, err)
	}
	e := &Error{File: name, Problem: "not valid TOML: " + strings.TrimPrefix(syntax.Error(), "toml: ")}
	row, column := syntax.Position()
	line := bytes.Split(text, []byte("\n"))[row-1]
	if match := assignment().FindSubmatch(line); match != nil {
		e.Key = string(match[1])
	}
	// The library shows only the first byte of a character, such as a pasted no-break space.
	if r, size := utf8.DecodeRune(line[column-1:]); size > 1 {
		e.Problem = fmt.Sprintf("not valid TOML: column %d holds %#U: use plain spaces and straight quotes, and quote other text", column, r)
	}
	e.Line = row
	return e
}

func dotted(prefix, name string) string {
	if !bareKey().MatchString(name) {
		name = strconv.Quote(name)
	}
	if prefix == "" {
		return name
	}
	return prefix + "." + name
}

// position is the line of a value, and those of its parts, which decoding drops.
type position struct {
	line   int
	fields map[string]*position
	items  []*position
}

// locator holds the offset of each newline.
type locator []int

// locate finds the positions in a valid document.
func locate(text []byte) *position {
	var l locator
	for i, b := range text {
		if b == '\n' {
			l = append(l, i)
		}
	}
	top := &position{line: 1}
	var parser unstable.Parser
	parser.Reset(text)
	for current := top; parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			l.value(l.key(current, node), node.Value())
		case unstable.Table:
			current = l.key(top, node)
		case unstable.ArrayTable:
			list := l.key(top, node)
			current = &position{line: l.line(node.Child())}
			list.items = append(list.items, current)
		}
	}
	return top
}

func (l locator) line(node *unstable.Node) int {
	above, _ := slices.BinarySearch(l, int(node.Raw.Offset))
	return above + 1
}

// key follows a dotted key, which goes through the latest table of a list.
func (l locator) key(at *position, node *unstable.Node) *position {
	for parts := node.Key(); parts.Next(); {
		if len(at.items) > 0 {
			at = at.items[len(at.items)-1]
		}
		if at.fields == nil {
			at.fields = map[string]*position{}
		}
		name := string(parts.Node().Data)
		if at.fields[name] == nil {
			at.fields[name] = &position{line: l.line(parts.Node())}
		}
		at = at.fields[name]
	}
	return at
}

func (l locator) value(at *position, node *unstable.Node) {
	for children := node.Children(); children.Next(); {
		switch child := children.Node(); node.Kind {
		case unstable.InlineTable:
			l.value(l.key(at, child), child.Value())
		case unstable.Array:
			item := &position{line: max(at.line, l.line(child))}
			at.items = append(at.items, item)
			l.value(item, child)
		}
	}
}

package collection

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// member is a name and a value in an object.
type member struct {
	name, value gjson.Result
}

func appendMembers(members []member, object gjson.Result) []member {
	object.ForEach(func(name, value gjson.Result) bool {
		members = append(members, member{name, value})
		return true
	})
	return members
}

// below returns what is left of a field inside the member called name, which may itself hold dots.
func below(field, name string) (rest string, ok bool) {
	if rest, ok = strings.CutPrefix(field, name); !ok || rest == "" {
		return "", ok
	}
	return strings.CutPrefix(rest, ".")
}

// eachValue visits the values of an object's field, in order.
func eachValue(object []member, field string, visit func(value)) {
	// Of two members with one name the last counts, as it does in JavaScript.
	var seen []string
	for _, m := range slices.Backward(object) {
		if rest, ok := below(field, m.name.Str); ok && !slices.Contains(seen, m.name.Str) {
			seen = append(seen, m.name.Str)
			eachValueIn(m.value, rest, 0, visit)
		}
	}
}

func eachValueIn(node gjson.Result, field string, depth int, visit func(value)) {
	switch {
	case node.IsArray():
		node.ForEach(func(_, element gjson.Result) bool {
			if depth < maxArrayDepth {
				eachValueIn(element, field, depth+1, visit)
			}
			return true
		})
	case field != "":
		if node.IsObject() {
			eachValue(appendMembers(nil, node), field, visit)
		}
	default:
		if v, ok := valueOf(node); ok {
			visit(v)
		}
	}
}

// appendSelected appends node with only some of its fields. What has no fields
// to choose from becomes null.
func appendSelected(out []byte, node gjson.Result, fields []string, depth int) []byte {
	if slices.Contains(fields, "") {
		return append(out, node.Raw...)
	}
	if node.Type != gjson.JSON || depth > maxArrayDepth {
		return append(out, "null"...)
	}
	out = append(out, node.Raw[0])
	start := len(out)
	separate := func() {
		if len(out) > start {
			out = append(out, ',')
		}
	}
	if node.IsArray() {
		for _, element := range node.Array() {
			separate()
			out = appendSelected(out, element, fields, depth+1)
		}
		return append(out, ']')
	}
	for _, m := range appendMembers(nil, node) {
		var inner []string
		for _, field := range fields {
			if rest, ok := below(field, m.name.Str); ok {
				inner = append(inner, rest)
			}
		}
		if inner != nil {
			separate()
			out = appendSelected(append(append(out, m.name.Raw...), ':'), m.value, inner, depth)
		}
	}
	return append(out, '}')
}

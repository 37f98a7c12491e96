package shell

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

const (
	blanks = " \t"
	digits = "0123456789"
)

// sortKey is one -k. Fields and characters count from 1, and a zero end is the end.
type sortKey struct {
	field, char       int
	endField, endChar int
	modes             string

	numeric, versions, reversed bool // what modes says
}

func (c *call) sortKey(spec, inherited string) (key sortKey) {
	position := func(text string) (field, char int) {
		bare := strings.TrimRight(text, "bfhnrV")
		key.modes += text[len(bare):]
		f, ch, _ := strings.Cut(bare, ".")
		if field = c.natural(f); field == 0 {
			c.usage("invalid key %q: fields count from 1", spec)
		}
		return field, c.natural(cmp.Or(ch, "0"))
	}
	from, to, bounded := strings.Cut(spec, ",")
	if key.field, key.char = position(from); bounded {
		key.endField, key.endChar = position(to)
	}
	key.modes = cmp.Or(key.modes, inherited)
	key.numeric, key.reversed = strings.ContainsAny(key.modes, "nh"), strings.Contains(key.modes, "r")
	key.versions = !key.numeric && strings.Contains(key.modes, "V")
	return key
}

// fieldAt returns the bounds of a field. Without a separator it includes the blanks before it.
func fieldAt(line, separator string, n int) (start, end int) {
	for ; ; n-- {
		var i int
		rest := line[start:]
		if separator == "" {
			rest = strings.TrimLeft(rest, blanks)
			i = strings.IndexAny(rest, blanks)
		} else {
			i = strings.Index(rest, separator)
		}
		switch end = len(line) - len(rest) + i; {
		case i < 0 && n > 1:
			return len(line), len(line)
		case i < 0:
			return start, len(line)
		case n == 1:
			return start, end
		}
		start = end + len(separator)
	}
}

func (k *sortKey) of(line, separator string) string {
	skip := func(i int) int {
		if strings.Contains(k.modes, "b") {
			return len(line) - len(strings.TrimLeft(line[i:], blanks))
		}
		return i
	}
	start, _ := fieldAt(line, separator, k.field)
	start, end := skip(start)+min(max(k.char-1, 0), len(line)), len(line)
	if k.endField > 0 {
		var from int
		if from, end = fieldAt(line, separator, k.endField); k.endChar > 0 {
			end = min(skip(from)+min(k.endChar, len(line)), len(line))
		}
	}
	return line[min(start, end):end]
}

// prepare returns a line's key, as a text that compare can order.
func (k *sortKey) prepare(line, separator string) string {
	switch text := k.of(line, separator); {
	case k.numeric:
		return numberKey(text, strings.Contains(k.modes, "h"))
	case !k.versions && strings.Contains(k.modes, "f"):
		return strings.ToUpper(text)
	default:
		return text
	}
}

func (k *sortKey) compare(a, b string) int {
	if k.reversed {
		a, b = b, a
	}
	if k.versions {
		return compareVersions(a, b)
	}
	return strings.Compare(a, b)
}

// numberKey returns bytes that sort as the number at the start of text does, with
// the unit after it if that counts. A float would lose the last digits of an id.
func numberKey(text string, units bool) string {
	text, negative := strings.CutPrefix(strings.TrimLeft(text, blanks), "-")
	rest := strings.TrimLeft(text, digits)
	whole, fraction := strings.TrimLeft(text[:len(text)-len(rest)], "0"), ""
	if after, ok := strings.CutPrefix(rest, "."); ok {
		rest = strings.TrimLeft(after, digits)
		fraction = strings.TrimRight(after[:len(after)-len(rest)], "0")
	}
	if whole == "" && fraction == "" {
		return "\x80"
	}
	key := append(make([]byte, 0, 32), 0x81)
	if units && rest != "" {
		key[0] += byte(strings.Index("KMGTPE", strings.Replace(rest[:1], "k", "K", 1)) + 1)
	}
	key = append(append(append(binary.BigEndian.AppendUint32(key, uint32(len(whole))), whole...), fraction...), 0)
	if negative {
		for i := range key {
			key[i] = ^key[i]
		}
	}
	return string(key)
}

// compareVersions orders runs of digits by value, and letters before other characters.
func compareVersions(a, b string) int {
	rank := func(s string) int {
		switch {
		case s == "" || strings.Contains(digits, s[:1]):
			return 0
		case s[0] == '~':
			return -1
		case 'a' <= s[0]|0x20 && s[0]|0x20 <= 'z':
			return int(s[0])
		}
		return int(s[0]) + 256
	}
	for a != "" || b != "" {
		if x, y := rank(a), rank(b); x != y {
			return cmp.Compare(x, y)
		} else if x != 0 {
			a, b = a[1:], b[1:]
			continue
		}
		x, y := strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		a, b = strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
		x, y = x[:len(x)-len(a)], y[:len(y)-len(b)]
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return 0
}

func sortLines(c *call) {
	modes, separator, delimiter := "", c.flags.last("t"), byte('\n')
	for _, mode := range "bfhnrV" {
		if c.flags.has(string(mode)) {
			modes += string(mode)
		}
	}
	if c.flags.has("t") && len(separator) != 1 {
		c.usage("the separator must be one character")
	}
	if c.flags.has("z") {
		delimiter = 0
	}
	var keys []sortKey
	for _, spec := range c.flags.all("k") {
		keys = append(keys, c.sortKey(spec, modes))
	}
	if len(keys) == 0 {
		keys = append(keys, c.sortKey("1", modes))
	}
	type keyed struct{ text, first string } // most comparisons need only the first key
	var lines []keyed
	for _, r := range c.inputs(c.args...) {
		for line := range c.records(r, delimiter) {
			c.hold(len(line) + itemCost/2)
			text := string(chomp(line, delimiter))
			first := keys[0].prepare(text, separator)
			if keys[0].numeric || strings.Contains(keys[0].modes, "f") {
				c.hold(len(first))
			}
			lines = append(lines, keyed{text, first})
		}
	}
	if c.code != 0 {
		return
	}
	byKeys := func(a, b keyed) int {
		c.check()
		order := keys[0].compare(a.first, b.first)
		for i := 1; i < len(keys) && order == 0; i++ {
			order = keys[i].compare(keys[i].prepare(a.text, separator), keys[i].prepare(b.text, separator))
		}
		return order
	}
	if c.flags.has("s", "u") {
		slices.SortStableFunc(lines, byKeys)
	} else {
		direction := 1 - 2*strings.Count(modes, "r")
		slices.SortFunc(lines, func(a, b keyed) int {
			if order := byKeys(a, b); order != 0 {
				return order
			}
			return direction * strings.Compare(a.text, b.text)
		})
	}
	unique, end := c.flags.has("u"), string(rune(delimiter))
	for i, line := range lines {
		if !unique || i == 0 || byKeys(lines[i-1], line) != 0 {
			c.print(line.text, end)
		}
	}
}

package shell

import (
	"cmp"
	"slices"
	"strconv"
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

func (k *sortKey) compare(a, b string) (order int) {
	switch {
	case strings.ContainsAny(k.modes, "nh"):
		x, xUnit := leadingNumber(a)
		y, yUnit := leadingNumber(b)
		if order = cmp.Compare(x, y); strings.Contains(k.modes, "h") {
			order = cmp.Or(cmp.Compare(xUnit, yUnit), order)
		}
	case strings.Contains(k.modes, "V"):
		order = compareVersions(a, b)
	case strings.Contains(k.modes, "f"):
		order = strings.Compare(strings.ToUpper(a), strings.ToUpper(b))
	default:
		order = strings.Compare(a, b)
	}
	if strings.Contains(k.modes, "r") {
		return -order
	}
	return order
}

// leadingNumber also returns the rank of the unit after it, as in 2K.
func leadingNumber(text string) (n float64, unit int) {
	text = strings.TrimLeft(text, blanks)
	rest := strings.TrimLeft(strings.TrimPrefix(text, "-"), digits)
	if after, ok := strings.CutPrefix(rest, "."); ok {
		rest = strings.TrimLeft(after, digits)
	}
	n, _ = strconv.ParseFloat(text[:len(text)-len(rest)], 64) // no number is zero
	if rest != "" {
		unit = cmp.Compare(n, 0) * (strings.Index("KMGTPE", strings.Replace(rest[:1], "k", "K", 1)) + 1)
	}
	return n, unit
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
		keys = []sortKey{{field: 1, modes: modes}}
	}
	var lines []string
	for _, r := range c.inputs(c.args...) {
		for line := range c.records(r, delimiter) {
			c.hold(len(line) + itemCost/2)
			lines = append(lines, string(chomp(line, delimiter)))
		}
	}
	if c.code != 0 {
		return
	}
	byKeys := func(a, b string) int {
		c.check()
		for i := range keys {
			if order := keys[i].compare(keys[i].of(a, separator), keys[i].of(b, separator)); order != 0 {
				return order
			}
		}
		return 0
	}
	if c.flags.has("s", "u") {
		slices.SortStableFunc(lines, byKeys)
	} else {
		direction := 1 - 2*strings.Count(modes, "r")
		slices.SortFunc(lines, func(a, b string) int { return cmp.Or(byKeys(a, b), direction*strings.Compare(a, b)) })
	}
	unique := c.flags.has("u")
	for i, line := range lines {
		if !unique || i == 0 || byKeys(lines[i-1], line) != 0 {
			c.print(line, string(rune(delimiter)))
		}
	}
}

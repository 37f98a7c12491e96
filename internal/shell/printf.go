package shell

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxWidth bounds a width or a precision, as package fmt does.
const maxWidth = 1_000_000

// escapes interprets backslashes.
func escapes(text string) string {
	out, _, _ := expand.Format(&expand.Config{}, text, nil) // only a verb can fail, and without arguments there are none
	return out
}

func echo(c *call) {
	end, interpret := "\n", false
	for len(c.args) > 0 && len(c.args[0]) > 1 && c.args[0][0] == '-' && strings.Trim(c.args[0][1:], "neE") == "" {
		for _, letter := range c.next()[1:] {
			if letter == 'n' {
				end = ""
			} else {
				interpret = letter == 'e'
			}
		}
	}
	for i, arg := range c.args {
		if interpret {
			arg = escapes(strings.ReplaceAll(arg, `\033`, `\e`))
		}
		c.print(" "[:min(i, 1)], arg)
	}
	c.print(end)
}

func printf(c *call) {
	format, stdout, captured := c.next(), c.stdout, &capture{owner: c.shell}
	if c.flags.has("v") {
		c.stdout = captured
		defer func() { c.stdout = stdout }()
	}
	for {
		before := len(c.args)
		for rest := format; rest != ""; {
			text, after, verb := strings.Cut(rest, "%")
			c.print(escapes(text))
			if rest = after; verb {
				rest = c.convert(rest)
			}
		}
		if c.check(); len(c.args) == 0 || len(c.args) == before {
			break
		}
	}
	if c.flags.has("v") {
		c.flush()
		c.setString(c.flags.last("v"), string(captured.data))
	}
}

// width reads a width or a precision from the front of a format.
func (c *call) width(format string) (n int, rest string) {
	rest = strings.TrimLeft(format, "0123456789")
	digits := format[:len(format)-len(rest)]
	if after, ok := strings.CutPrefix(format, "*"); ok {
		digits, rest = c.nextOrEmpty(), after
	}
	n, err := strconv.Atoi(cmp.Or(digits, "0"))
	if err != nil || n > maxWidth || n < -maxWidth {
		c.die(1, "%s is not a width of at most %d", digits, maxWidth)
	}
	return n, rest
}

// convert prints the conversion at the front of a format, and returns the rest.
func (c *call) convert(format string) string {
	rest := strings.TrimLeft(format, "-+ #0")
	spec := "%" + format[:len(format)-len(rest)] + "*"
	width, rest := c.width(rest)
	if after, ok := strings.CutPrefix(rest, "."); ok {
		var precision int
		precision, rest = c.width(after)
		spec += "." + strconv.Itoa(max(precision, 0))
	}
	if rest = strings.TrimLeft(rest, "l"); rest == "" {
		c.die(1, "the format ends in the middle of a conversion")
	}
	switch verb := rest[:1]; verb {
	case "%":
		c.print("%")
	case "s":
		c.printf(spec+"s", width, c.nextOrEmpty())
	case "b":
		c.printf(spec+"s", width, escapes(c.nextOrEmpty()))
	case "c":
		c.printf("%*.1s", width, c.nextOrEmpty())
	case "q":
		quoted, _ := syntax.Quote(c.nextOrEmpty(), syntax.LangBash) // it refuses only a NUL, which no word holds
		c.printf(spec+"s", width, quoted)
	case "d", "i":
		c.printf(spec+"d", width, c.whole(c.nextOrEmpty()))
	case "u", "o", "x", "X":
		c.printf(spec+strings.Replace(verb, "u", "d", 1), width, uint64(c.whole(c.nextOrEmpty())))
	case "f", "e", "g":
		arg := c.nextOrEmpty()
		x, err := strconv.ParseFloat(cmp.Or(arg, "0"), 64)
		if err != nil {
			c.fail(1, "%s: invalid number", arg)
		}
		c.printf(spec+verb, width, x)
	default:
		c.die(1, "%%%s: invalid format character", verb)
	}
	return rest[1:]
}

func (c *call) whole(arg string) int64 {
	if len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
		r, _ := utf8.DecodeRuneInString(arg[1:])
		return int64(r)
	}
	n, err := strconv.ParseInt(cmp.Or(strings.TrimSpace(arg), "0"), 0, 64)
	if err != nil {
		c.fail(1, "%s: invalid number", arg)
	}
	return n
}

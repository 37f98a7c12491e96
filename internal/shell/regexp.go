package shell

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// translateRegexp turns one of GNU's basic or extended regular expressions into Go's syntax.
func translateRegexp(expr string, extended bool) (string, error) {
	if len(expr) > vfs.MaxPattern {
		return "", fmt.Errorf("a pattern is longer than %d bytes", vfs.MaxPattern)
	}
	var out strings.Builder
	for start := true; expr != ""; {
		b, escaped := expr[:1], expr[0] == '\\'
		if expr = expr[1:]; escaped {
			if expr == "" {
				return "", errors.New("trailing backslash")
			}
			b, expr = expr[:1], expr[1:]
		}
		first := start
		start = false
		switch {
		case strings.ContainsAny(b, "(){}|+?") && escaped != extended:
			if start = b == "(" || b == "|"; b == "{" && strings.HasPrefix(expr, ",") {
				b = "{0"
			}
		case escaped && strings.ContainsAny(b, "123456789"):
			return "", errors.New("back-references are not supported")
		case escaped && strings.ContainsAny(b, "<>"):
			b = `\b`
		case escaped && strings.ContainsAny(b, "wWsSbB"):
			b = `\` + b
		case escaped:
			b = regexp.QuoteMeta(b)
		case b == "[":
			var err error
			if b, expr, err = translateBracket(expr); err != nil {
				return "", err
			}
		case b == "^" && (extended || first):
			start = true
		case b == "$" && (extended || expr == "" || strings.HasPrefix(expr, `\)`) || strings.HasPrefix(expr, `\|`)):
		case b == "." || b == "*" && !first:
		default:
			b = regexp.QuoteMeta(b)
		}
		out.WriteString(b)
	}
	return out.String(), nil
}

// translateBracket takes what follows a "[". In there POSIX has no escapes.
func translateBracket(expr string) (class, rest string, err error) {
	var out strings.Builder
	out.WriteByte('[')
	if after, ok := strings.CutPrefix(expr, "^"); ok {
		out.WriteByte('^')
		expr = after
	}
	for i := 0; i < len(expr); i++ {
		switch end := strings.Index(expr[i:min(i+12, len(expr))], ":]"); {
		case expr[i] == ']' && i > 0:
			return out.String() + "]", expr[i+1:], nil
		case strings.HasPrefix(expr[i:], "[:") && end > 0:
			out.WriteString(expr[i : i+end+2])
			i += end + 1
		case strings.IndexByte(`\[]`, expr[i]) >= 0:
			out.WriteString(`\` + expr[i:i+1])
		default:
			out.WriteByte(expr[i])
		}
	}
	return "", "", errors.New("unmatched [")
}

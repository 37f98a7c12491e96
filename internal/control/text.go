package control

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Path is a file's path, which may hold any bytes. JSON can hold only UTF-8, so
// there a path that is not UTF-8, or that begins with a double quote, is in
// double quotes with backslash escapes, such as "caf\xe9".
type Path string

// Paths converts strings. The result is never nil, so that it is an array in JSON.
func Paths(paths []string) []Path {
	out := make([]Path, len(paths))
	for i, p := range paths {
		out[i] = Path(p)
	}
	return out
}

// String returns the path as a terminal may show it: as it is, or else quoted.
func (p Path) String() string {
	if s := string(p); !p.needsQuotes() && !strings.ContainsFunc(s, unprintable) {
		return s
	}
	return strconv.Quote(string(p))
}

func (p Path) needsQuotes() bool {
	return !utf8.ValidString(string(p)) || strings.HasPrefix(string(p), `"`)
}

// MarshalText implements encoding.TextMarshaler.
func (p Path) MarshalText() ([]byte, error) {
	if p.needsQuotes() {
		return strconv.AppendQuote(nil, string(p)), nil
	}
	return []byte(p), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(text []byte) error {
	s := string(text)
	if strings.HasPrefix(s, `"`) {
		var err error
		if s, err = strconv.Unquote(s); err != nil {
			return fmt.Errorf("the quoted path %q: %w", text, err)
		}
	}
	*p = Path(s)
	return nil
}

func unprintable(r rune) bool { return !strconv.IsGraphic(r) }

// Escape replaces with backslash escapes the bytes of s that are not UTF-8, and
// the characters that a terminal would act on, other than the newline.
func Escape(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && n == 1 || r != '\n' && unprintable(r) {
			quoted := strconv.Quote(s[:n])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:n])
		}
		s = s[n:]
	}
	return b.String()
}

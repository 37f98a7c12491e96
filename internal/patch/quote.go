package patch

import (
	"fmt"
	"strings"
)

// quote returns a path as git prints it by default: in C's notation if it holds
// anything but printable ASCII, or a quote or a backslash.
func quote(path string) string {
	const special, letters = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	out := make([]byte, 0, len(path))
	for _, b := range []byte(path) {
		switch i := strings.IndexByte(special, b); {
		case i >= 0:
			out = append(out, '\\', letters[i])
		case b < ' ' || b > '~':
			out = fmt.Appendf(out, `\%03o`, b)
		default:
			out = append(out, b)
		}
	}
	if len(out) == len(path) {
		return path
	}
	return `"` + string(out) + `"`
}

// label returns the name for a --- or +++ line. A tab marks the end of one that has a space.
func label(name string, s *Side) string {
	switch {
	case !s.present():
		return "/dev/null"
	case strings.Contains(name, " "):
		return name + "\t"
	}
	return name
}

package gitignore

import "strings"

// component matches one name: tokens, and then a literal suffix.
type component struct {
	tokens   []token
	suffix   string
	anyDepth bool // it is **, and matches any number of names
}

func anyDepth() component { return component{anyDepth: true} }
func anyName() component  { return component{tokens: []token{{kind: star}}} }

type tokenKind uint8

const (
	exact tokenKind = iota
	anyByte
	inSet
	star
)

type token struct {
	kind tokenKind
	char byte
	set  *byteSet
}

func (t token) accepts(b byte) bool {
	return t.kind == anyByte || t.kind == exact && t.char == b || t.kind == inSet && t.set.has(b)
}

// parseComponent reads up to the first slash outside brackets. more says whether there was one.
func parseComponent(s string) (c component, rest string, more, ok bool) {
	var text []byte // the literal bytes since the last wildcard
	for s != "" && !more {
		b, wildcard := s[0], token{}
		s = s[1:]
		switch b {
		case '*':
			wildcard.kind, s = star, strings.TrimLeft(s, "*")
		case '?':
			wildcard.kind = anyByte
		case '[':
			wildcard.kind = inSet
			if wildcard.set, s, ok = parseBracket(s); !ok {
				return c, "", false, false
			}
		case '\\':
			if s == "" {
				return c, "", false, false
			}
			b, s = s[0], s[1:]
		}
		switch {
		case wildcard.kind != exact:
			for _, b := range text {
				c.tokens = append(c.tokens, token{char: b})
			}
			c.tokens, text = append(c.tokens, wildcard), text[:0]
		case b == '/':
			more = true
		default:
			text = append(text, b)
		}
	}
	c.suffix = string(text)
	return c, s, more, len(c.tokens) > 0 || c.suffix != ""
}

func (c *component) literal() bool { return len(c.tokens) == 0 }

// matches backtracks only to the latest star, as pattern.matches does.
func (c *component) matches(name string) bool {
	name, ok := strings.CutSuffix(name, c.suffix)
	if !ok {
		return false
	}
	next, retry, retryName := 0, -1, ""
	for {
		switch {
		case next < len(c.tokens) && c.tokens[next].kind == star:
			if next++; next == len(c.tokens) {
				return true
			}
			retry, retryName = next, name
		case name == "":
			return next == len(c.tokens)
		case next < len(c.tokens) && c.tokens[next].accepts(name[0]):
			next, name = next+1, name[1:]
		case retry >= 0:
			retryName = retryName[1:]
			next, name = retry, retryName
		default:
			return false
		}
	}
}

package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxGlobBytes  = 4096
	maxComponents = 63 // so that the places in a glob fit a uint64
)

// glob is a pattern free of braces. It covers what it matches and all below
// that, so it never ends in **, and the empty glob covers everything.
type glob []component

type componentKind uint8

const (
	literal  componentKind = iota // text is the name
	suffix                        // a star, and then text
	starred                       // text is a glob with no wildcard but stars
	general                       // text is any glob
	anyDepth                      // **
)

// component matches one name, or as ** any number of names.
type component struct {
	kind componentKind
	text string
	// outline is the component unescaped, with a NUL, which no name holds, for each wildcard.
	outline string
}

func (c *component) matches(name string) bool {
	switch c.kind {
	case literal:
		return name == c.text
	case suffix:
		return strings.HasSuffix(name, c.text)
	}
	// As in git's pathspecs, "[id]" also matches a name that is spelled just so.
	return name == c.text && !strings.Contains(name, `\`) || doublestar.MatchUnvalidated(c.text, name)
}

// parseGlob returns a glob for each choice among the braces of text.
func parseGlob(text string) ([]glob, error) {
	switch {
	case text == "":
		return nil, errors.New(`it is empty: write "**" for every path`)
	case len(text) > maxGlobBytes:
		return nil, fmt.Errorf("it is longer than %d bytes", maxGlobBytes)
	case !utf8.ValidString(text), strings.ContainsFunc(text, unicode.IsControl):
		return nil, errors.New("it holds a control character or is not UTF-8: separate directories with /, and write ? for such a character")
	case text[0] == '!':
		return nil, errors.New(`a glob cannot be negated: make an exception with a more specific rule, or write \! for a name that starts so`)
	case !doublestar.ValidatePattern(text):
		return nil, errors.New(`it has an unpaired bracket or brace, or ends in \: put \ before one that is part of a name`)
	}
	choices, err := expandBraces(text)
	if err != nil {
		return nil, err
	}
	globs := make([]glob, len(choices))
	for i, choice := range choices {
		if globs[i], err = parseChoice(choice); err != nil {
			return nil, err
		}
	}
	return globs, nil
}

func parseChoice(text string) (glob, error) {
	if text == "" {
		return nil, errors.New("a choice in its braces is empty")
	}
	var g glob
	for part := range strings.SplitSeq(text, "/") {
		switch part {
		case "", ".":
		case "..":
			return nil, errors.New(`it cannot hold "..": a glob starts at the top of the workspace`)
		case "**":
			g = append(g, component{kind: anyDepth})
		default:
			c, err := parseComponent(part)
			if err != nil {
				return nil, err
			}
			g = append(g, c)
		}
	}
	g = slices.CompactFunc(g, func(a, b component) bool { return a.kind == anyDepth && b.kind == anyDepth })
	if n := len(g) - 1; n >= 0 && g[n].kind == anyDepth {
		g = g[:n]
	}
	if len(g) > maxComponents {
		return nil, fmt.Errorf("it is more than %d directories deep", maxComponents)
	}
	return g, nil
}

// parseComponent refuses the slips that would leave a rule silently matching less than was meant.
func parseComponent(text string) (component, error) {
	switch {
	case !doublestar.ValidatePattern(text):
		return component{}, errors.New(`a / cannot be escaped or stand in brackets`)
	case strings.TrimSpace(text) != text && !strings.HasSuffix(text, `\ `):
		return component{}, fmt.Errorf(`%q starts or ends with a space: remove it, or put \ before it`, text)
	}
	var outline strings.Builder
	kind := literal
	for rest := text; rest != ""; {
		token := firstToken(rest)
		rest = rest[len(token):]
		switch token[0] {
		case '*':
			if strings.HasPrefix(rest, "*") {
				return component{}, errors.New(`** must stand alone between slashes, as in "**/*.pem"`)
			}
			kind, token = max(kind, starred), "\x00"
		case '?', '[':
			kind, token = general, "\x00"
		case '\\':
			if token = token[1:]; !strings.ContainsAny(token, `*?[]{},!\ `) {
				return component{}, errors.New(`\ only escapes a special character: separate directories with /`)
			}
		}
		outline.WriteString(token)
	}
	c := component{kind: kind, text: text, outline: outline.String()}
	if kind == literal {
		c.text = c.outline
	} else if kind == starred && strings.LastIndexByte(c.outline, 0) == 0 {
		c.kind, c.text = suffix, c.outline[1:]
	}
	return c, nil
}

// firstToken returns the escape, bracket expression or byte that starts a valid pattern.
func firstToken(s string) string {
	switch s[0] {
	case '\\':
		return s[:2]
	case '[':
		for i := 1; i < len(s); i++ {
			switch s[i] {
			case ']':
				return s[:i+1]
			case '\\':
				i++
			}
		}
	}
	return s[:1]
}

// expandBraces returns a valid pattern once for each choice among its braces.
func expandBraces(text string) ([]string, error) {
	var done []string
	for todo := []string{text}; len(todo) > 0; {
		next := todo[0]
		choices := firstChoices(next)
		if len(choices) == 1 {
			return nil, errors.New(`its braces hold only one choice: put \ before a brace that is part of a name`)
		}
		if todo = append(todo[1:], choices...); choices == nil {
			done = append(done, next)
		}
		if len(done)+len(todo) > maxGlobs {
			return nil, fmt.Errorf("its braces give more than %d choices", maxGlobs)
		}
	}
	return done, nil
}

// firstChoices expands the first pair of braces, or returns nil if there is none.
func firstChoices(text string) (choices []string) {
	depth, open, start := 0, 0, 0
	for i := 0; i < len(text); i += len(firstToken(text[i:])) {
		switch b := text[i]; {
		case b == '{':
			if depth++; depth == 1 {
				open, start = i, i+1
			}
		case depth == 1 && b == ',':
			choices, start = append(choices, text[start:i]), i+1
		case depth == 1 && b == '}':
			choices = append(choices, text[start:i])
			for k, choice := range choices {
				choices[k] = text[:open] + choice + text[i+1:]
			}
			return choices
		case b == '}':
			depth--
		}
	}
	return nil
}

// Package gitconfig parses git's configuration syntax (git-config(1)).
//
// It accepts what git accepts, which go-git's parser does not: that matters both
// to open every repository and to judge a .gitmodules file as git will.
package gitconfig

import (
	"errors"
	"strings"
)

var errSyntax = errors.New("bad configuration syntax")

const (
	blanks   = " \t\r\v\f"
	keyBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"
)

// Setting is one assignment.
type Setting struct {
	// Key is "section.name" or "section.subsection.name". Only the subsection keeps its case.
	Key string
	// Value is "true" if the key stands alone.
	Value string
}

// Parse returns the settings in order. With an error, it returns those before the fault.
func Parse(data []byte) (settings []Setting, err error) {
	rest := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n") + "\n"
	var section string
	for {
		switch rest = strings.TrimLeft(rest, blanks+"\n"); {
		case rest == "":
			return settings, nil
		case rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case rest[0] == '[':
			section, rest, err = header(rest[1:])
		default:
			var s Setting
			if s, rest, err = assignment(rest); err == nil {
				settings = append(settings, Setting{section + "." + s.Key, s.Value})
			}
		}
		if err != nil {
			return settings, err
		}
	}
}

func word(s, allowed string) (lower, rest string) {
	rest = strings.TrimLeft(s, allowed)
	return strings.ToLower(s[:len(s)-len(rest)]), rest
}

func header(s string) (section, rest string, err error) {
	section, s = word(s, keyBytes+".")
	if rest, ok := strings.CutPrefix(s, "]"); ok {
		return section, rest, nil
	}
	s, ok := strings.CutPrefix(strings.TrimLeft(s, blanks), `"`)
	var sub []byte
	for i := 0; ok && i+1 < len(s) && s[i] != '\n'; i++ {
		if s[i] == '"' {
			if s[i+1] != ']' {
				break
			}
			return section + "." + string(sub), s[i+2:], nil
		}
		if s[i] == '\\' {
			i++
		}
		sub = append(sub, s[i])
	}
	return "", "", errSyntax
}

func assignment(s string) (setting Setting, rest string, err error) {
	setting.Key, s = word(s, keyBytes)
	switch s = strings.TrimLeft(s, blanks); {
	case setting.Key == "" || s == "":
	case s[0] == '\n':
		return Setting{setting.Key, "true"}, s, nil
	case s[0] == '=':
		setting.Value, rest, err = value(s[1:])
		return setting, rest, err
	}
	return setting, "", errSyntax
}

func value(s string) (text, rest string, err error) {
	var out []byte
	quoted, spaces := false, 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		switch {
		case c == '\n' && quoted:
			return "", "", errSyntax
		case !quoted && (c == '\n' || c == '#' || c == ';'):
			return string(out), s[i:], nil
		case !quoted && strings.IndexByte(blanks, c) >= 0:
			spaces += min(len(out), 1)
			continue
		}
		out, spaces = append(out, strings.Repeat(" ", spaces)...), 0
		switch {
		case c == '"':
			quoted = !quoted
		case c != '\\':
			out = append(out, c)
		case s[i+1] == '\n': // The text ends with a newline, so s[i+1] exists.
			i++
		default:
			i++
			escape := strings.IndexByte(`ntb\"`, s[i])
			if escape < 0 {
				return "", "", errSyntax
			}
			out = append(out, "\n\t\b\\\""[escape])
		}
	}
	return string(out), "", nil
}

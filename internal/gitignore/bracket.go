package gitignore

import "strings"

type byteSet [4]uint64

func (s *byteSet) has(b byte) bool { return s[b/64]>>(b%64)&1 != 0 }

func (s *byteSet) add(low, high byte) {
	for b := int(low); b <= int(high); b++ {
		s[b/64] |= 1 << (b % 64)
	}
}

// parseBracket reads what follows a "[", up to and including its "]".
func parseBracket(s string) (set *byteSet, rest string, ok bool) {
	set = new(byteSet)
	negated := strings.HasPrefix(s, "!") || strings.HasPrefix(s, "^")
	if negated {
		s = s[1:]
	}
	var previous byte     // where a range would start, or 0 if none can
	closing := len(s) + 1 // the length of s at its next "]", kept so that a long line is scanned once
	for first := true; first || !strings.HasPrefix(s, "]"); first = false {
		if closing > len(s) {
			closing = len(s) - strings.IndexByte(s, ']')
		}
		if closing > len(s) {
			return nil, "", false
		}
		if name, isClass := className(s[:len(s)-closing]); isClass {
			ranges := classRanges(name)
			if ranges == "" {
				return nil, "", false
			}
			for ; ranges != ""; ranges = ranges[2:] {
				set.add(ranges[0], ranges[1])
			}
			previous, s = 0, s[len(s)-closing+1:]
			continue
		}
		isRange := previous != 0 && len(s) > 1 && s[0] == '-' && s[1] != ']'
		if isRange {
			s = s[1:]
		}
		if s = strings.TrimPrefix(s, `\`); s == "" {
			return nil, "", false
		}
		if isRange {
			set.add(previous, s[0])
			previous = 0
		} else {
			set.add(s[0], s[0])
			previous = s[0]
		}
		s = s[1:]
	}
	if negated {
		for i := range set {
			set[i] = ^set[i]
		}
	}
	return set, s[1:], true
}

// className returns the name in "[:name:".
func className(s string) (name string, ok bool) {
	if s, ok = strings.CutPrefix(s, "[:"); !ok {
		return "", false
	}
	return strings.CutSuffix(s, ":")
}

// classRanges returns pairs of first and last bytes, or "" for an unknown class.
func classRanges(name string) string {
	switch name {
	case "alnum":
		return "09AZaz"
	case "alpha":
		return "AZaz"
	case "blank":
		return "\t\t  "
	case "cntrl":
		return "\x00\x1f\x7f\x7f"
	case "digit":
		return "09"
	case "graph":
		return "!~"
	case "lower":
		return "az"
	case "print":
		return " ~"
	case "punct":
		return "!/:@[`{~"
	case "space":
		return "\t\n\r\r  " // git's own isspace, without \v and \f
	case "upper":
		return "AZ"
	case "xdigit":
		return "09AFaf"
	}
	return ""
}

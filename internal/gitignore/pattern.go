package gitignore

import "strings"

// pattern is one line of a .gitignore.
type pattern struct {
	components []component
	negated    bool
	dirOnly    bool
	anchored   bool // it had a slash, so it matches the whole relative path
}

// parseLine returns false for a line that can match nothing. As in git, a
// malformed pattern is such a line.
func parseLine(line string) (p pattern, ok bool) {
	line, _, _ = strings.Cut(strings.TrimSuffix(line, "\r"), "\x00")
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line, p.negated = strings.CutPrefix(trimSpaces(line), "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")

	for more := true; more; {
		if stars := len(line) - len(strings.TrimLeft(line, "*")); stars > 1 && p.anchored {
			// Only a plain slash after it lets ** stand for no component at all.
			switch rest := line[stars:]; {
			case rest == "":
				p.components = append(p.components, anyDepth(), anyName())
				return p, true
			case rest[0] == '/':
				p.components, line = append(p.components, anyDepth()), rest[1:]
				continue
			case strings.HasPrefix(rest, `\/`):
				p.components, line = append(p.components, anyDepth(), anyName()), rest[2:]
				continue
			}
		}
		var c component
		if c, line, more, ok = parseComponent(line); !ok {
			return p, false
		}
		p.components = append(p.components, c)
	}
	return p, true
}

// trimSpaces drops trailing spaces, but for one that is escaped.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if slashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); slashes%2 == 1 && trimmed != line {
		return line[:len(trimmed)+1]
	}
	return trimmed
}

// matches backtracks only to the latest **, since that can absorb whatever an
// earlier one could. So no pattern takes exponential time.
func (p *pattern) matches(relative, base string, isDir bool) bool {
	if p.dirOnly && !isDir || !p.components[len(p.components)-1].matches(base) {
		return false
	}
	if !p.anchored {
		return true
	}
	want, dirs := p.components[:len(p.components)-1], relative[:len(relative)-len(base)]
	next, retry, retryDirs := 0, -1, ""
	for {
		if next < len(want) && want[next].anyDepth {
			next++
			retry, retryDirs = next, dirs
			continue
		}
		if dirs == "" {
			return next == len(want)
		}
		name, rest, _ := strings.Cut(dirs, "/")
		switch {
		case next < len(want) && want[next].matches(name):
			next, dirs = next+1, rest
		case retry >= 0:
			_, retryDirs, _ = strings.Cut(retryDirs, "/")
			next, dirs = retry, retryDirs
		default:
			return false
		}
	}
}

package shell

import (
	"cmp"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// found is a node that find has come to.
type found struct {
	path, name string
	node       *vfs.Attr
	depth      int
	pruned     bool
}

type predicate func(*found) bool

type finder struct {
	*call
	root               predicate
	detail             vfs.Detail
	minDepth, maxDepth int
	depthFirst         bool
	acts, done         bool
	listed             []vfs.Entry // of the directories that it is in, the innermost last
	pending            []func()    // each runs the last batch of an -exec
}

func find(c *call) {
	f := &finder{call: c, maxDepth: math.MaxInt, root: always}
	var tops []string
	for len(c.args) > 0 && !strings.HasPrefix(c.args[0], "-") && c.args[0] != "(" && c.args[0] != "!" {
		tops = append(tops, c.next())
	}
	if len(tops) == 0 {
		tops = []string{"."}
	}
	if len(c.args) > 0 {
		f.root = f.alternatives()
	}
	if len(c.args) > 0 {
		c.usage("unexpected %s", c.args[0])
	}
	for _, top := range tops {
		if node, err := c.stat(top, vfs.FollowDirs); !f.done && !c.failed("'"+top+"'", err) {
			f.visit(&found{path: top, name: path.Base(top), node: &node})
		}
	}
	for _, finish := range f.pending {
		finish()
	}
}

func always(*found) bool { return true }

func (f *finder) visit(at *found) {
	if !f.depthFirst {
		f.apply(at)
	}
	if at.node.Mode.IsDir() && at.depth < f.maxDepth && !at.pruned && !f.done {
		mark, start := f.held, len(f.listed)
		listed, err := f.appendEntries(f.listed, at.node, f.detail)
		if f.listed = listed; err != nil {
			f.failed("'"+at.path+"'", err)
		}
		var child found
		entries := listed[start:]
		for i := 0; i < len(entries) && !f.done; i++ {
			child = found{path: below(at.path, entries[i].Name), name: entries[i].Name, node: &entries[i].Attr, depth: at.depth + 1}
			f.visit(&child)
		}
		f.listed = f.listed[:start]
		f.releaseTo(mark)
	}
	if f.depthFirst && !f.done {
		f.apply(at)
	}
}

func (f *finder) apply(at *found) {
	if f.check(); at.depth >= f.minDepth && f.root(at) && !f.acts {
		f.print(at.path, "\n")
	}
}

func (f *finder) alternatives() predicate {
	var choices [][]predicate
	for more := true; more; more = f.accept("-o", "-or") {
		terms := []predicate{f.term()}
		for len(f.args) > 0 && f.args[0] != ")" && f.args[0] != "-o" && f.args[0] != "-or" {
			f.accept("-a", "-and")
			terms = append(terms, f.term())
		}
		choices = append(choices, terms)
	}
	return func(at *found) bool {
		return slices.ContainsFunc(choices, func(terms []predicate) bool {
			return !slices.ContainsFunc(terms, func(term predicate) bool { return !term(at) })
		})
	}
}

const findValued = "-name -iname -path -ipath -wholename -regex -iregex -type -size -mtime -mmin -newer -perm -maxdepth -mindepth -printf"

func findTakesValue(word string) bool { return slices.Contains(strings.Fields(findValued), word) }

func (f *finder) term() predicate {
	f.hold(frameCost)
	defer f.descend()()
	word := f.next()
	if findTakesValue(word) {
		return f.valued(word, f.next())
	}
	switch word {
	case "(":
		inner := f.alternatives()
		if !f.accept(")") {
			f.usage("missing )")
		}
		return inner
	case "!", "-not":
		inner := f.term()
		return func(at *found) bool { return !inner(at) }
	case "-true":
		return always
	case "-false":
		return func(*found) bool { return false }
	case "-depth":
		f.depthFirst = true
		return always
	case "-empty":
		f.detail = vfs.WithAttrs
		return func(at *found) bool {
			defer f.releaseTo(f.held)
			entries, err := f.entries(at.node, vfs.NamesOnly)
			return err == nil && len(entries) == 0 || at.node.Mode.IsRegular() && at.node.Size == 0
		}
	case "-executable":
		f.detail = vfs.WithAttrs
		return func(at *found) bool { return at.node.Mode&0o111 != 0 }
	case "-prune":
		return func(at *found) bool { at.pruned = true; return true }
	case "-quit":
		return func(*found) bool { f.done = true; return true }
	case "-print":
		return f.printer("%p\n")
	case "-print0":
		return f.printer("%p\x00")
	case "-delete":
		return f.deleter()
	case "-exec":
		return f.executor()
	}
	f.usage("unknown predicate %s: it takes %s -empty -executable -depth -prune -quit -print -print0 -delete -exec -not -a -o", word, findValued)
	return nil
}

func (f *finder) valued(word, value string) predicate {
	switch word {
	case "-maxdepth":
		f.maxDepth = f.natural(value)
	case "-mindepth":
		f.minDepth = f.natural(value)
	case "-name", "-iname":
		matches := f.glob(value, word == "-iname")
		return func(at *found) bool { return matches(at.name) }
	case "-path", "-ipath", "-wholename":
		matches := f.glob(value, word == "-ipath")
		return func(at *found) bool { return matches(at.path) }
	case "-regex", "-iregex":
		re := f.emacsRegexp(value, word == "-iregex")
		return func(at *found) bool { return re.MatchString(at.path) }
	case "-type":
		if value == "" || strings.Trim(value, "fdlpscb,") != "" {
			f.usage("unknown type %q", value)
		}
		return func(at *found) bool { return strings.Contains(value, typeLetter(at.node.Mode)) }
	case "-printf":
		return f.printer(escapes(value))
	default:
		f.detail = vfs.WithAttrs
		return f.attribute(word, value)
	}
	return always
}

func (f *finder) emacsRegexp(value string, fold bool) *regexp.Regexp {
	swap := strings.NewReplacer(`\\`, `\\`, `\+`, `+`, `+`, `\+`, `\?`, `?`, `?`, `\?`)
	expr, err := translateRegexp(swap.Replace(value), false)
	if fold {
		expr = "(?i)" + expr
	}
	re, compileErr := regexp.Compile("^(?:" + expr + ")$")
	if err = cmp.Or(err, compileErr); err != nil {
		f.usage("%v", err)
	}
	return re
}

func (c *call) glob(pattern string, fold bool) func(string) bool {
	matches, err := compileGlob(pattern, fold)
	if err != nil {
		c.usage("%v", err)
	}
	return matches
}

func (f *finder) attribute(word, value string) predicate {
	switch word {
	case "-newer":
		other, err := f.stat(value, vfs.FollowDirs)
		if err != nil {
			f.usage("'%s': %s", value, reason(err))
		}
		return func(at *found) bool { return at.node.Mtime > other.Mtime }
	case "-perm":
		n, err := strconv.ParseUint(strings.TrimLeft(value, "-/"), 8, 12)
		if err != nil {
			f.usage("-perm takes an octal mode, not %q", value)
		}
		return func(at *found) bool {
			have, want := at.node.Mode.Perm(), vfs.Mode(n)
			return have == want || value[0] == '-' && have&want == want || value[0] == '/' && have&want != 0
		}
	case "-size":
		bare := strings.TrimRight(value, "bckMG")
		unit := map[string]uint64{"": 512, "b": 512, "c": 1, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}[value[len(bare):]]
		if unit == 0 {
			f.usage("invalid size %q", value)
		}
		return f.compared(bare, func(a *vfs.Attr) int { return int((a.Size + unit - 1) / unit) })
	case "-mmin":
		up := time.Minute
		if strings.HasPrefix(value, "-") {
			up = 0
		}
		return f.compared(value, func(a *vfs.Attr) int { return int((time.Since(a.Mtime.Time()) + up) / time.Minute) })
	}
	return f.compared(value, func(a *vfs.Attr) int { return int(time.Since(a.Mtime.Time()) / (24 * time.Hour)) })
}

// compared tests a measure against N, +N or -N.
func (f *finder) compared(value string, measure func(*vfs.Attr) int) predicate {
	n, want := f.natural(strings.TrimLeft(value, "+-")), strings.Count(value, "+")-strings.Count(value, "-")
	return func(at *found) bool { return cmp.Compare(measure(at.node), n) == want }
}

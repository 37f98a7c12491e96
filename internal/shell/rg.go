package shell

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wsfsd/wsfsd/internal/gitignore"
	"github.com/wsfsd/wsfsd/vfs"
)

const rgFlags = searchFlags + "S|smart-case s|case-sensitive N|no-line-number no-filename|I files-without-match count-matches " +
	"g|glob= iglob= t|type= T|type-not= hidden|. no-ignore u|unrestricted d|max-depth= M|max-columns= 0|null " +
	"files heading no-heading no-messages sort= color= P|pcre2"

// rgTypes are the values of -t: a type's names, and then its files.
const rgTypes = `c *.[chH] *.[chH].in *.cats
cpp *.[ChH] *.cc *.[ch]pp *.[ch]xx *.hh *.inl
cs|csharp *.cs
css *.css *.scss
docker *Dockerfile*
go *.go
html *.htm *.html *.ejs
java *.java *.jsp *.jspx *.properties
js *.js *.jsx *.vue *.cjs *.mjs
json *.json composer.lock
kotlin *.kt *.kts
make [Mm]akefile GNUmakefile *.mk *.mak
md|markdown *.md *.markdown *.mdown *.mkdn *.mdx
php *.php *.phtml
protobuf *.proto
py|python *.py *.pyi
ruby *.rb *.gemspec Gemfile Rakefile
rust *.rs
sh *.sh *.bash *.zsh *.ksh .bashrc .profile
sql *.sql *.psql
swift *.swift
toml *.toml Cargo.lock
ts|typescript *.ts *.tsx *.cts *.mts
txt *.txt
xml *.xml *.xsd *.xsl
yaml *.yaml *.yml`

// maxIgnoreFile bounds a .gitignore that rg reads.
const maxIgnoreFile = 1 << 20

func rg(c *call) {
	if order := c.flags.last("sort"); order != "" && order != "path" && order != "none" {
		c.usage("--sort takes only path")
	}
	c.quietly = c.flags.has("no-messages")
	filter := c.rgFilter()
	if c.flags.has("files") {
		c.listFiles(filter)
		return
	}
	s := newSearcher(c, func(expr string) (string, error) { return expr, nil })
	switch c.flags.latest("i", "s", "S") {
	case "s":
		s.query.IgnoreCase = false
	case "S":
		s.query.IgnoreCase = !hasCapital(s.query.Pattern, s.query.Regexp)
	}
	switch {
	case s.report == "q":
	case c.flags.has("files-without-match"):
		s.report = "L"
	case c.flags.has("count-matches"):
		s.report = "c"
	}
	operands := c.args
	if len(operands) == 0 {
		if operands = []string{""}; c.stdin != nil {
			operands[0] = "-"
		}
	}
	s.filter, s.names, s.numbers, s.nulls = filter, c.showsNames(operands), c.flags.latest("n", "N") == "n", c.flags.has("0")
	s.heading, s.maxColumns = c.flags.latest("heading", "no-heading") == "heading", c.count("M", 0)
	s.separate, s.skipBinary = s.query.Before+s.query.After != 0, !c.flags.has("a") && len(c.flags.all("u")) < 3
	s.run(operands)
}

// hasCapital reports whether a pattern has a capital letter that is not an escape such as \S.
func hasCapital(pattern string, isRegexp bool) bool {
	escaped := false
	for _, r := range pattern {
		if !escaped && unicode.IsUpper(r) {
			return true
		}
		escaped = isRegexp && !escaped && r == '\\'
	}
	return false
}

func (c *call) listFiles(filter func(name, path string) func(string, bool) bool) {
	end, listed := "\n", false
	if c.flags.has("0") {
		end = "\x00"
	}
	if len(c.args) == 0 {
		c.args = []string{""}
	}
	for _, name := range c.args {
		node, err := c.stat(dotIfEmpty(name), vfs.FollowAll)
		if c.failed(name, err) {
			continue
		}
		if !node.Mode.IsDir() {
			c.print(name, end)
			listed = true
			continue
		}
		name, top := c.searchRoot(name)
		allows := filter(name, top)
		c.failed(name, c.tree.Walk(top, vfs.NamesOnly, func(sub string, node vfs.Attr) error {
			if c.check(); !allows(sub, node.Mode.IsDir()) {
				return fs.SkipDir
			}
			if node.Mode.IsRegular() {
				c.print(below(name, sub), end)
				listed = true
			}
			return nil
		}))
	}
	if c.code == 0 {
		c.code = statusOf(listed)
	}
}

// typeTest returns whether a name is of one of the types that a flag gave.
func (c *call) typeTest(flag string) func(string) bool {
	var tests []func(string) bool
	for _, name := range c.flags.all(flag) {
		before := len(tests)
		for line := range strings.Lines(rgTypes) {
			if fields := strings.Fields(line); slices.Contains(strings.Split(fields[0], "|"), name) {
				for _, glob := range fields[1:] {
					tests = append(tests, c.glob(glob, false))
				}
			}
		}
		if len(tests) == before {
			c.usage("unrecognized file type %q: use -g with a glob", name)
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(tests, func(test func(string) bool) bool { return test(name) })
	}
}

// rgGlobs returns what -g and --iglob say of a path, if anything. The last that matches decides.
func (c *call) rgGlobs() func(name string, isDir bool) (allowed, decided bool) {
	globs := slices.DeleteFunc(slices.Clone(c.flags), func(f flag) bool { return f.name != "g" && f.name != "iglob" })
	includes := false
	for _, g := range globs {
		if err := vfs.CheckGlob(g.value); err != nil {
			c.usage("%v", err)
		}
		includes = includes || !strings.HasPrefix(g.value, "!")
	}
	return func(name string, isDir bool) (bool, bool) {
		for _, g := range slices.Backward(globs) {
			pattern, exclude := strings.CutPrefix(g.value, "!")
			pattern, dirOnly := strings.CutSuffix(pattern, "/")
			subject := name
			if !strings.Contains(pattern, "/") {
				subject = path.Base(name)
			}
			if g.name == "iglob" {
				pattern, subject = strings.ToLower(pattern), strings.ToLower(subject)
			}
			if (isDir || !dirOnly) && doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "/"), subject) {
				return !exclude, true
			}
		}
		return false, includes && !isDir
	}
}

// rgFilter chooses files as ripgrep does: by globs, then ignore files, then types, and then leaves out hidden ones.
// What it returns runs on another goroutine, so it neither charges nor halts.
func (c *call) rgFilter() func(name, top string) func(sub string, isDir bool) bool {
	globs, wanted, unwanted, typed := c.rgGlobs(), c.typeTest("t"), c.typeTest("T"), c.flags.has("t")
	unrestricted, maxDepth := len(c.flags.all("u")), c.count("d", vfs.MaxDepth+1)
	hidden, ignores := c.flags.has("hidden") || unrestricted > 1, !c.flags.has("no-ignore") && unrestricted == 0
	return func(name, top string) func(string, bool) bool {
		fromRoot, fromHere := path.Clean("/" + top)[1:], strings.TrimPrefix(strings.TrimPrefix(below(name, ""), c.dir+"/"), "./")
		var rules []*gitignore.Rules // of the directories that lead to the last path
		if ignores {
			dir, outer := "", c.withIgnoreFiles(nil, "")
			for part := range strings.FieldsFuncSeq(fromRoot, func(r rune) bool { return r == '/' }) {
				dir = below(dir, part)
				outer = c.withIgnoreFiles(outer, dir)
			}
			rules = append(rules, outer)
		}
		return func(sub string, isDir bool) bool {
			depth, base, full := strings.Count(sub, "/"), path.Base(sub), below(fromRoot, sub)
			allowed, decided := globs(fromHere+sub, isDir)
			switch {
			case depth >= maxDepth:
				return false
			case decided:
			case ignores && rules[depth].Ignored(full, isDir), !isDir && unwanted(base):
			case !isDir && typed:
				allowed = wanted(base)
			default:
				allowed = hidden || base[0] != '.'
			}
			if allowed && isDir && ignores {
				rules = append(rules[:depth+1], c.withIgnoreFiles(rules[depth], full))
			}
			return allowed
		}
	}
}

func (c *call) withIgnoreFiles(rules *gitignore.Rules, dir string) *gitignore.Rules {
	parent, err := c.tree.Stat(dir)
	if err != nil {
		return rules
	}
	for _, name := range []string{".gitignore", ".ignore", ".rgignore"} {
		if node, _, err := c.tree.FS.Lookup(&c.tree.Caller, parent.Ino, name); err == nil && node.Mode.IsRegular() && node.Size <= maxIgnoreFile {
			if content, err := c.tree.ReadFile(below(dir, name)); err == nil {
				rules = rules.With(dir, content)
			}
		}
	}
	return rules
}

package shell

import (
	"path"
	"slices"

	"github.com/wsfsd/wsfsd/vfs"
)

const grepFlags = "#C " + searchFlags + "E|extended-regexp G|basic-regexp P|perl-regexp r|R|recursive L|files-without-match " +
	"h|no-filename s|no-messages I Z|null include= exclude= exclude-dir= color|colour? line-buffered"

func grep(c *call) {
	dialect := c.flags.latest("E", "G", "P")
	s := newSearcher(c, func(expr string) (string, error) {
		if dialect == "P" {
			return expr, nil
		}
		return translateRegexp(expr, dialect == "E")
	})
	s.query.KeepBOM, s.query.Longest = true, dialect != "P"
	s.numbers, s.nulls, s.skipBinary = c.flags.has("n"), c.flags.has("Z"), c.flags.has("I")
	operands, allows := c.args, c.grepFilter()
	if c.flags.has("r") {
		s.filter = func(string, string) func(string, bool) bool { return allows }
		if len(operands) == 0 {
			operands = []string{""}
		}
	} else if len(operands) == 0 {
		operands = []string{"-"}
	}
	s.names = c.showsNames(operands) && (len(operands) > 1 || c.flags.has("r", "H"))
	operands = slices.DeleteFunc(slices.Clone(operands), func(name string) bool {
		node, _ := c.stat(name, vfs.FollowAll)
		return node.Mode.IsRegular() && !allows(name, false)
	})
	c.quietly = c.flags.has("s")
	s.run(operands)
}

// showsNames reports whether a line of output begins with its file's name.
func (c *call) showsNames(operands []string) bool {
	if choice := c.flags.latest("H", "h", "no-filename"); choice != "" {
		return choice == "H"
	}
	node, _ := c.stat(dotIfEmpty(operands[0]), vfs.FollowAll)
	return len(operands) > 1 || node.Mode.IsDir()
}

// grepFilter applies --include, --exclude and --exclude-dir. The last that matches decides.
func (c *call) grepFilter() func(name string, isDir bool) bool {
	type rule struct {
		kind    string
		matches func(string) bool
	}
	var rules []rule
	for _, f := range c.flags {
		if f.name == "include" || f.name == "exclude" || f.name == "exclude-dir" {
			rules = append(rules, rule{f.name, c.glob(path.Clean(f.value), false)})
		}
	}
	return func(name string, isDir bool) bool {
		allowed := true
		for _, r := range slices.Backward(rules) {
			if isDir != (r.kind == "exclude-dir") {
				continue
			}
			if r.matches(path.Base(name)) {
				return r.kind == "include"
			}
			allowed = r.kind != "include"
		}
		return allowed
	}
}

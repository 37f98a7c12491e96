package shell

import (
	"cmp"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/wsfsd/wsfsd/vfs"
)

// condition evaluates [[ ... ]].
func (sh *shell) condition(expr syntax.TestExpr) bool {
	switch expr := expr.(type) {
	case *syntax.Word:
		return sh.literal(expr) != ""
	case *syntax.ParenTest:
		return sh.condition(expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			return !sh.condition(expr.X)
		}
		if result, known := sh.unaryTest(expr.Op.String(), sh.literal(expr.X.(*syntax.Word))); known {
			return result
		}
	case *syntax.BinaryTest:
		switch expr.Op {
		case syntax.AndTest:
			return sh.condition(expr.X) && sh.condition(expr.Y)
		case syntax.OrTest:
			return sh.condition(expr.X) || sh.condition(expr.Y)
		}
		x, y := expr.X.(*syntax.Word), expr.Y.(*syntax.Word)
		switch expr.Op {
		case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
			return sh.matches(y, sh.literal(x)) == (expr.Op != syntax.TsNoMatch)
		case syntax.TsReMatch:
			return sh.matchesRegexp(y, sh.literal(x))
		case syntax.TsEql, syntax.TsNeq, syntax.TsLss, syntax.TsLeq, syntax.TsGtr, syntax.TsGeq:
			return ordered(expr.Op.String(), cmp.Compare(sh.arithmetic(x), sh.arithmetic(y)))
		}
		return sh.binaryTest(sh.literal(x), expr.Op.String(), sh.literal(y))
	}
	sh.abandon("%v: this test is not supported", expr.Pos())
	return false
}

func (sh *shell) matchesRegexp(word *syntax.Word, subject string) bool {
	var expr strings.Builder
	for _, part := range word.Parts {
		text := sh.document(&syntax.Word{Parts: []syntax.WordPart{part}})
		switch part := part.(type) {
		case *syntax.Lit:
			text = part.Value
		case *syntax.SglQuoted, *syntax.DblQuoted:
			text = regexp.QuoteMeta(text)
		}
		expr.WriteString(text)
	}
	if expr.Len() > vfs.MaxPattern {
		sh.abandon("a pattern is longer than %d bytes", vfs.MaxPattern)
	}
	translated, err := translateRegexp(expr.String(), true)
	var re *regexp.Regexp
	if err == nil {
		re, err = regexp.Compile(translated)
	}
	if err != nil {
		sh.abandon("%v", err)
	}
	re.Longest()
	groups := re.FindStringSubmatch(subject)
	sh.setList("BASH_REMATCH", groups)
	return groups != nil
}

func (sh *shell) unaryTest(op, operand string) (result, known bool) {
	switch op {
	case "-z":
		return operand == "", true
	case "-n":
		return operand != "", true
	case "-v":
		return sh.lookup(operand).Set, true
	case "-t":
		return false, true
	case "-L", "-h":
		node, _ := sh.stat(operand, vfs.FollowDirs)
		return node.Mode.IsSymlink(), true
	}
	node, err := sh.stat(operand, vfs.FollowAll)
	switch op {
	case "-e", "-r", "-O", "-G":
		result = true
	case "-f":
		result = node.Mode.IsRegular()
	case "-d":
		result = node.Mode.IsDir()
	case "-p":
		result = node.Mode.Type() == vfs.TypeFIFO
	case "-s":
		result = node.Size > 0
	case "-w":
		result = !vfs.IsReadOnly(sh.tree.FS)
	case "-x":
		result = node.Mode&0o111 != 0
	default:
		return false, false
	}
	return result && err == nil, true
}

func ordered(op string, order int) bool {
	switch op {
	case "-eq", "=", "==":
		return order == 0
	case "-ne", "!=":
		return order != 0
	case "-lt", "<", "-ot":
		return order < 0
	case "-le":
		return order <= 0
	case "-ge":
		return order >= 0
	}
	return order > 0
}

// binaryTest compares strings or files.
func (sh *shell) binaryTest(x, op, y string) bool {
	if op[0] != '-' {
		return ordered(op, cmp.Compare(x, y))
	}
	a, _ := sh.stat(x, vfs.FollowAll)
	b, _ := sh.stat(y, vfs.FollowAll)
	if op == "-ef" {
		return a.Ino != 0 && a.Ino == b.Ino
	}
	return ordered(op, cmp.Compare(a.Mtime, b.Mtime))
}

// test is also [.
func test(c *call) {
	if c.name == "[" {
		if len(c.args) == 0 || c.args[len(c.args)-1] != "]" {
			c.usage("missing ]")
		}
		c.args = c.args[:len(c.args)-1]
	}
	result := len(c.args) > 0 && c.testAny()
	if len(c.args) > 0 {
		c.usage("unexpected %q", c.args[0])
	}
	c.code = statusOf(result)
}

func (c *call) testAny() (result bool) {
	for more := true; more; more = c.accept("-o") {
		all := c.testOne()
		for c.accept("-a") {
			all = c.testOne() && all
		}
		result = result || all
	}
	return result
}

func (c *call) testOne() bool {
	defer c.descend()()
	first := c.next()
	if len(c.args) >= 2 {
		switch c.args[0] {
		case "=", "==", "!=", "<", ">", "-nt", "-ot", "-ef":
			return c.binaryTest(first, c.next(), c.next())
		case "-eq", "-ne", "-lt", "-le", "-gt", "-ge":
			return ordered(c.next(), cmp.Compare(c.integer(first), c.integer(c.next())))
		}
	}
	switch {
	case len(c.args) == 0:
	case first == "!":
		return !c.testOne()
	case first == "(":
		result := c.testAny()
		if !c.accept(")") {
			c.usage("missing )")
		}
		return result
	case len(first) == 2 && first[0] == '-':
		result, known := c.unaryTest(first, c.next())
		if !known {
			c.usage("unknown option %s", first)
		}
		return result
	}
	return first != ""
}

package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// MaxScript is the length of the longest script.
	MaxScript = 1 << 20
	// maxBraces bounds the braces of a word, whose expansion takes quadratic space.
	maxBraces = 256
	// treeCost is about the bytes of syntax tree that one byte of a script makes.
	treeCost = 32
)

var errTooDeep = fmt.Errorf("the script nests more than %d deep", maxDepth)

// shallowReader fails once its caller's stack is deep. The parser recurses
// without a limit, and reads a kilobyte at a time.
type shallowReader struct{ text *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(20*maxDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.text.Read(p)
}

// parse returns a script's tree, once all of it is known to be supported.
func parse(script string) (*syntax.File, error) {
	if len(script) > MaxScript {
		return nil, fmt.Errorf("the script is longer than %d bytes", MaxScript)
	}
	if strings.Contains(strings.TrimSpace(script), "\r") && !strings.Contains(script, "\n") {
		return nil, errors.New("the script's lines end with a carriage return alone: save it with LF or CRLF")
	}
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(strings.TrimPrefix(script, "\ufeff"))}, "")
	if err != nil {
		return nil, err
	}
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
			return true
		case err != nil:
		case depth >= maxDepth:
			err = errTooDeep
		default:
			if err = supported(node); err != nil {
				err = fmt.Errorf("%v: %w", node.Pos(), err)
			}
		}
		if err == nil {
			depth++
		}
		return err == nil
	})
	return file, err
}

func supported(node syntax.Node) error {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		if node.Name == nil {
			return errors.New("a function needs a name")
		}
	case *syntax.CoprocClause:
		return errors.New("coproc is not supported")
	case *syntax.ForClause:
		if node.Select {
			return errors.New("select is not supported")
		}
	case *syntax.ProcSubst:
		if node.Op != syntax.CmdIn {
			return errors.New(">(...) is not supported")
		}
	case *syntax.ParamExp:
		if node.Repl != nil && !node.Repl.All && node.Repl.Orig != nil && len(node.Repl.Orig.Parts) > 0 {
			if lit, ok := node.Repl.Orig.Parts[0].(*syntax.Lit); ok && strings.IndexAny(lit.Value, "#%") == 0 {
				return errors.New("${name/#...} and ${name/%...} are not supported: use ${name#...} or ${name%...}")
			}
		}
	case *syntax.CallExpr:
		return fewBraces(node.Args...)
	case *syntax.WordIter:
		return fewBraces(node.Items...)
	case *syntax.ArrayElem:
		return fewBraces(node.Value)
	case *syntax.Redirect:
		return fewBraces(node.Word)
	case *syntax.Assign:
		if node.Name == nil {
			return fewBraces(node.Value)
		}
	}
	return nil
}

func fewBraces(words ...*syntax.Word) error {
	for _, word := range words {
		if word == nil {
			continue
		}
		braces := 0
		for _, part := range word.Parts {
			if lit, ok := part.(*syntax.Lit); ok {
				braces += strings.Count(lit.Value, "{")
			}
		}
		if braces > maxBraces {
			return fmt.Errorf("a word has more than %d braces", maxBraces)
		}
	}
	return nil
}

// source runs a script in this shell.
func (sh *shell) source(script string) {
	sh.hold(treeCost * min(len(script), MaxScript))
	file, err := parse(script)
	if err != nil {
		sh.complain("%v", err)
		sh.status = statusUsage
		return
	}
	instrument(file)
	sh.list(file.Stmts)
}

package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// instrument rewrites the expansions that the expander must not be left alone with.
//
// ${#name[@]} becomes a variable, since it counts any associative array as one.
//
// ${name//pattern/text} can multiply two lengths in one step. Its text becomes a
// command substitution that prints nothing but calls prepareReplacement, and then
// a variable that holds the text. Coprocess, which bash's grammar never sets, marks it.
func instrument(file *syntax.File) {
	var replacing []*syntax.ParamExp
	syntax.Walk(file, func(node syntax.Node) bool {
		pe, ok := node.(*syntax.ParamExp)
		if !ok || pe.Param == nil {
			return true
		}
		if index, ok := pe.Index.(*syntax.Word); ok && pe.Length && (index.Lit() == "@" || index.Lit() == "*") {
			pe.Param.Value, pe.Length, pe.Index = countPrefix+pe.Param.Value, false, nil
		}
		if pe.Repl != nil {
			replacing = append(replacing, pe)
		}
		return true
	})
	for _, pe := range replacing {
		name := &syntax.Word{Parts: []syntax.WordPart{pe.Param}}
		marker := &syntax.Stmt{Coprocess: true, Cmd: &syntax.CallExpr{Args: []*syntax.Word{name, pe.Repl.Orig, pe.Repl.With}}}
		pe.Repl.With = &syntax.Word{Parts: []syntax.WordPart{
			&syntax.CmdSubst{Stmts: []*syntax.Stmt{marker}},
			&syntax.ParamExp{Param: &syntax.Lit{Value: replacementName}},
		}}
	}
}

// prepareReplacement expands the text of a replacement, and charges for every copy that may be made.
func (e *expansion) prepareReplacement(marker *syntax.CallExpr) {
	subject, pattern, text := e.sh.lookup(marker.Args[0].Lit()), marker.Args[1], marker.Args[2]
	e.replacement = e.sh.literal(text)
	copies := subject.size + 1
	if plain := pattern.Lit(); subject.Kind == expand.String && plain != "" && !strings.ContainsAny(plain, `\*?[~`) {
		copies = strings.Count(subject.Str, plain)
	}
	each := itemCost + len(e.replacement)
	if e.splits {
		each += itemCost * e.sh.separators(e.replacement)
	}
	e.length += copies * len(e.replacement)
	e.sh.hold(copies * each)
}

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
// The last word of ${name//pattern/word}, ${name:-word} and the like becomes a
// command substitution that prints nothing but calls prepareOperand, and then a
// variable that holds the result. Coprocess, which bash's grammar never sets, marks it.
func instrument(file *syntax.File) {
	var found []*syntax.ParamExp
	syntax.Walk(file, func(node syntax.Node) bool {
		if pe, ok := node.(*syntax.ParamExp); ok && pe.Param != nil {
			found = append(found, pe)
		}
		return true
	})
	for _, pe := range found {
		original := *pe
		marker := &syntax.Stmt{Coprocess: true, Cmd: &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&original}}}}}
		operand := &syntax.Word{Parts: []syntax.WordPart{
			&syntax.CmdSubst{Stmts: []*syntax.Stmt{marker}},
			&syntax.ParamExp{Param: &syntax.Lit{Value: operandName}},
		}}
		switch {
		case pe.Length && isWholeArray(pe):
			pe.Param.Value, pe.Length, pe.Index = countPrefix+pe.Param.Value, false, nil
		case pe.Repl != nil:
			pe.Repl = &syntax.Replace{All: pe.Repl.All, Orig: pe.Repl.Orig, With: operand}
		case pe.Exp != nil && pe.Exp.Word != nil:
			pe.Exp = &syntax.Expansion{Op: pe.Exp.Op, Word: operand}
		}
	}
}

// prepareOperand expands the last word of pe. The expander would run a default
// that is not needed, and would forget the quotes in a pattern.
func (e *expansion) prepareOperand(pe *syntax.ParamExp) {
	subject := e.sh.lookup(pe.Param.Value)
	if pe.Repl != nil {
		e.prepareReplacement(&subject, pe.Repl)
		return
	}
	needed := true
	switch pe.Exp.Op {
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		e.operand = e.sh.text(pe.Exp.Word, expand.Pattern)
		return
	case syntax.DefaultUnset, syntax.AssignUnset, syntax.ErrorUnset:
		needed = !subject.Set
	case syntax.DefaultUnsetOrNull, syntax.AssignUnsetOrNull, syntax.ErrorUnsetOrNull:
		needed = subject.Str == ""
	case syntax.AlternateUnset:
		needed = subject.Set
	case syntax.AlternateUnsetOrNull:
		needed = subject.Str != ""
	}
	if e.operand = ""; needed || pe.Index != nil || subject.List != nil || subject.Map != nil {
		e.operand = e.sh.literal(pe.Exp.Word)
		e.hand(e.operand)
	}
}

// prepareReplacement charges for every copy that may be made, since one step multiplies two lengths.
func (e *expansion) prepareReplacement(subject *variable, repl *syntax.Replace) {
	e.operand = e.sh.literal(repl.With)
	copies := subject.size + 1
	if plain := repl.Orig.Lit(); subject.Kind == expand.String && plain != "" && !strings.ContainsAny(plain, `\*?[~`) {
		copies = strings.Count(subject.Str, plain)
	}
	each := itemCost + len(e.operand)
	if e.splits {
		each += itemCost * e.sh.separators(e.operand)
	}
	e.length += copies * len(e.operand)
	e.sh.hold(copies * each)
}

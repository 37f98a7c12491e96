package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Analysis is what a script could do, on any of its branches.
type Analysis struct {
	Commands []string `json:"commands"` // sorted, without the script's own functions
	Unknown  []string `json:"unknown"`  // those of Commands that the shell does not have
	Dynamic  bool     `json:"dynamic"`  // it runs something that is known only at run time
	Writes   bool     `json:"writes"`   // it may change a file, as any dynamic script may
}

// Analyze reads a script without running it. Its error is one of syntax.
func Analyze(script string) (Analysis, error) {
	file, err := parse(script)
	if err != nil {
		return Analysis{}, err
	}
	a := analyzer{table: commandTable(), called: map[string]bool{}}
	var functions []string
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			functions = append(functions, node.Name.Value)
		case *syntax.Redirect:
			a.Writes = a.Writes || redirectWrites(node)
		case *syntax.CallExpr:
			args := make([]string, len(node.Args))
			for i, word := range node.Args {
				args[i] = fixedText(word)
			}
			a.call(args, 0)
		}
		return true
	})
	for _, name := range slices.Sorted(maps.Keys(a.called)) {
		if _, known := a.table[name]; known {
			a.Commands = append(a.Commands, name)
		} else if !slices.Contains(functions, name) {
			a.Commands, a.Unknown = append(a.Commands, name), append(a.Unknown, name)
		}
	}
	a.Writes = a.Writes || a.Dynamic
	return a.Analysis, nil
}

type analyzer struct {
	Analysis
	table  map[string]command
	called map[string]bool
}

// unknowable stands for a word that depends on variables or files. No real word holds a NUL.
const unknowable = "\x00"

func fixedText(word *syntax.Word) string {
	fixed := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			fixed = false
		}
		return fixed
	})
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok && lit.Value != "[" && lit.Value != "{}" && lit.Value != "-I{}" && strings.ContainsAny(lit.Value, "*?[{~") {
			fixed = false
		}
	}
	if fixed {
		if fields, err := expand.Fields(&expand.Config{}, word); err == nil && len(fields) == 1 {
			return fields[0]
		}
	}
	return unknowable
}

func (a *analyzer) call(args []string, depth int) {
	if len(args) == 0 {
		return
	}
	name, args := args[0], args[1:]
	if name == unknowable || depth > 8 {
		a.Dynamic = true
		return
	}
	a.called[name] = true
	a.Writes = a.Writes || a.table[name].class == writer
	switch name {
	case "eval", "source", ".":
		a.Dynamic = true
	case "command", "xargs":
		flags, rest, err := parseFlags(a.table[name].flags, args)
		a.Dynamic = a.Dynamic || err != nil || flags.last("I") == unknowable
		if flags.has("I") {
			rest = unknowableAt(rest, flags.last("I"))
		}
		if name == "xargs" && len(rest) > 0 {
			rest = append(rest, unknowable)
		}
		if !flags.has("v") {
			a.call(rest, depth+1)
		}
	case "find":
		a.find(args, depth)
	}
}

// unknowableAt returns args, of which those that hold a mark are filled in at run time.
func unknowableAt(args []string, mark string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if strings.Contains(arg, mark) {
			args[i] = unknowable
		}
	}
	return args
}

func (a *analyzer) find(args []string, depth int) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-delete":
			a.Writes = true
		case arg == unknowable:
			a.Dynamic = true
		case arg == "-exec":
			inner, _ := execArguments(args[i+1:])
			i += len(inner) + 1
			a.call(unknowableAt(inner, "{}"), depth+1)
		case findTakesValue(arg):
			i++
		}
	}
}

func redirectWrites(rd *syntax.Redirect) bool {
	switch rd.Op {
	case syntax.RdrIn, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return false
	}
	target := fixedText(rd.Word)
	if rd.Op == syntax.DplOut && isDescriptor(target) {
		return false
	}
	return target != "/dev/null" && target != "/dev/stdout" && target != "/dev/stderr"
}

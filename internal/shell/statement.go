package shell

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// shell is the state of a script or of one subshell. One goroutine uses it.
type shell struct {
	*run
	streams
	dir       string // absolute and clean
	vars      map[string]variable
	locals    []map[string]variable // what each running function's locals hide
	functions map[string]*syntax.Stmt
	params    []string
	settings  map[string]bool   // of set and shopt
	pipes     map[string][]byte // the output of each <(...) in use, by path

	status       int
	substitution int // the status of the last $(...)
	jump         jump
	loops, calls int // that enclose the current statement
	tested       int // above zero where a failure does not trigger set -e
	depth        int
	held, stored int // bytes charged for the running statements, and for variables
	paramsStored int // the part of stored that set charged
}

// streams are the standard descriptors. stdin is nil unless it is a pipe or a file.
type streams struct {
	stdin          *bufio.Reader
	stdinSize      uint64 // if it is a file
	stdout, stderr io.Writer
}

// jump is a break, continue or return on its way out.
type jump struct {
	loops     int // to leave
	resume    bool
	returning bool
}

func (j jump) pending() bool { return j.loops > 0 || j.returning }

// exit is the panic that ends a subshell with a status.
type exit int

func newShell(r *run) *shell {
	sh := &shell{
		run: r, dir: Root, vars: map[string]variable{}, functions: map[string]*syntax.Stmt{},
		settings: map[string]bool{}, pipes: map[string][]byte{},
		streams: streams{stdout: outputStream{r, &r.output.stdout}, stderr: outputStream{r, &r.output.stderr}},
	}
	for name, value := range map[string]string{"HOME": Root, "PWD": Root, "IFS": " \t\n"} {
		sh.vars[name] = variable{Variable: scalar(value)}
	}
	return sh
}

// fork returns a subshell, which must then be given to isolate. The parent
// changes nothing until that returns, so only the subshell has to copy an array.
func (sh *shell) fork() *shell {
	sub := *sh
	sub.vars, sub.functions = maps.Clone(sh.vars), maps.Clone(sh.functions)
	elements := 0
	for name, v := range sh.vars {
		if v.List != nil || v.Map != nil {
			v.shared, elements = true, elements+len(v.List)+len(v.Map)
			sub.vars[name] = v
		}
	}
	sub.settings, sub.pipes = maps.Clone(sh.settings), maps.Clone(sh.pipes)
	sub.locals, sub.held, sub.stored, sub.paramsStored = nil, 0, 0, 0
	if len(sh.locals) > 0 {
		sub.locals = []map[string]variable{{}}
	}
	sub.hold(4*itemCost*(len(sh.vars)+len(sh.functions)) + itemCost/2*elements)
	return &sub
}

// isolate runs all that a shell will ever do, and returns its status.
func (sh *shell) isolate(body func()) (status int) {
	defer func() {
		sh.charge(-sh.held - max(sh.stored, 0))
		switch v := recover().(type) {
		case nil:
		case exit:
			status = int(v)
		case halt:
			status = 1
		default: // the expander panics on some words that the parser accepts
			sh.cancel(fmt.Errorf("the shell cannot run it: %v", v))
			status = 1
		}
	}()
	body()
	return sh.status
}

func (sh *shell) subshell(stdout io.Writer, stmts ...*syntax.Stmt) int {
	sub := sh.fork()
	sub.stdout = stdout
	status := sub.isolate(func() { sub.list(stmts) })
	sh.check()
	return status
}

func (sh *shell) complain(format string, args ...any) {
	fmt.Fprintf(sh.stderr, "sh: "+format+"\n", args...)
}

// abandon ends the shell, as bash does after a failed expansion or assignment.
func (sh *shell) abandon(format string, args ...any) {
	sh.complain(format, args...)
	panic(exit(1))
}

func (sh *shell) list(stmts []*syntax.Stmt) {
	if len(stmts) == 0 {
		sh.status = 0
	}
	for _, st := range stmts {
		if sh.statement(st); sh.jump.pending() {
			return
		}
	}
}

// succeeds runs statements whose failure is an answer and not an error.
func (sh *shell) succeeds(stmts ...*syntax.Stmt) bool {
	sh.tested++
	sh.list(stmts)
	sh.tested--
	return sh.status == 0
}

func (sh *shell) statement(st *syntax.Stmt) {
	defer sh.descend()()
	plain := *st
	switch {
	case st.Background: // nothing here waits for anything, so a job may as well finish first
		plain.Background = false
		sh.subshell(sh.stdout, &plain)
		sh.status = 0
		return
	case st.Negated:
		plain.Negated = false
		if ok := sh.succeeds(&plain); !sh.jump.pending() {
			sh.status = statusOf(!ok)
		}
		return
	}
	defer sh.closePipes(len(sh.pipes))
	ran := true
	if call, ok := st.Cmd.(*syntax.CallExpr); ok {
		sh.simple(call, st.Redirs)
	} else {
		ran = sh.redirected(st.Redirs, func() { sh.compound(st.Cmd) })
	}
	if sh.status != 0 && sh.settings["errexit"] && sh.tested == 0 && !sh.jump.pending() && (!ran || failsItself(st.Cmd)) {
		panic(exit(sh.status))
	}
}

// failsItself is false for a command whose status is that of a statement inside
// it, which set -e has already judged.
func failsItself(cmd syntax.Command) bool {
	switch cmd := cmd.(type) {
	case *syntax.BinaryCmd:
		return isPipe(cmd)
	case *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
		return false
	}
	return true
}

func statusOf(ok bool) int {
	if ok {
		return 0
	}
	return 1
}

func (sh *shell) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case nil:
		sh.status = 0
	case *syntax.Block:
		sh.list(cmd.Stmts)
	case *syntax.Subshell:
		sh.status = sh.subshell(sh.stdout, cmd.Stmts...)
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			sh.pipeline(cmd)
		} else if sh.succeeds(cmd.X) == (cmd.Op == syntax.AndStmt) && !sh.jump.pending() {
			sh.statement(cmd.Y)
		}
	case *syntax.IfClause:
		sh.ifClause(cmd)
	case *syntax.WhileClause:
		sh.loop(cmd.Do, func() bool { return sh.succeeds(cmd.Cond...) != cmd.Until })
	case *syntax.ForClause:
		sh.forClause(cmd)
	case *syntax.CaseClause:
		sh.caseClause(cmd)
	case *syntax.FuncDecl:
		if sh.functions[cmd.Name.Value] != cmd.Body {
			sh.store(treeCost * int(cmd.End().Offset()-cmd.Pos().Offset()))
		}
		sh.functions[cmd.Name.Value], sh.status = cmd.Body, 0
	case *syntax.ArithmCmd:
		sh.status = statusOf(sh.arithmetic(cmd.X) != 0)
	case *syntax.LetClause:
		for _, expr := range cmd.Exprs {
			sh.status = statusOf(sh.arithmetic(expr) != 0)
		}
	case *syntax.TestClause:
		sh.status = statusOf(sh.condition(cmd.X))
	case *syntax.DeclClause:
		sh.declare(cmd)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			sh.statement(cmd.Stmt)
		}
	default:
		sh.abandon("%v: this statement is not supported", cmd.Pos())
	}
}

func (sh *shell) ifClause(clause *syntax.IfClause) {
	for ; clause != nil; clause = clause.Else {
		if ok := sh.succeeds(clause.Cond...); sh.jump.pending() {
			return
		} else if ok {
			sh.list(clause.Then)
			return
		}
	}
	sh.status = 0
}

func (sh *shell) loop(body []*syntax.Stmt, next func() bool) {
	sh.loops++
	status := 0
	for mark := sh.held; ; sh.releaseTo(mark) {
		sh.check()
		if more := next(); !sh.jump.pending() {
			if !more {
				break
			}
			sh.list(body)
		}
		if status = sh.status; sh.jump.returning {
			break
		}
		if sh.jump.loops > 0 {
			if sh.jump.loops--; sh.jump.loops > 0 || !sh.jump.resume {
				break
			}
		}
	}
	sh.loops--
	sh.status = status
}

func (sh *shell) forClause(clause *syntax.ForClause) {
	switch head := clause.Loop.(type) {
	case *syntax.WordIter:
		items := sh.params
		if head.InPos.IsValid() {
			items = sh.fields(head.Items...)
		}
		sh.loop(clause.Do, func() bool {
			if len(items) == 0 {
				return false
			}
			sh.setString(head.Name.Value, items[0])
			items = items[1:]
			return true
		})
	case *syntax.CStyleLoop:
		step := head.Init
		sh.loop(clause.Do, func() bool {
			if step != nil {
				sh.arithmetic(step)
			}
			step = head.Post
			return head.Cond == nil || sh.arithmetic(head.Cond) != 0
		})
	}
}

func (sh *shell) caseClause(clause *syntax.CaseClause) {
	subject, falling := sh.literal(clause.Word), false
	sh.status = 0
	for _, item := range clause.Items {
		if !falling && !slices.ContainsFunc(item.Patterns, func(w *syntax.Word) bool { return sh.matches(w, subject) }) {
			continue
		}
		sh.list(item.Stmts)
		if falling = item.Op == syntax.Fallthrough; item.Op == syntax.Break || sh.jump.pending() {
			return
		}
	}
}

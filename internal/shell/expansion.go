package shell

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/wsfsd/wsfsd/vfs"
)

// The names of variables that only instrument and the expander ask for. Each holds a space.
const (
	homePrefix  = "HOME "
	countPrefix = "count "
	operandName = "operand "
)

// expansion is the expander's view of the shell, for one word. The expander can
// get bytes only from here, and each is charged before it is handed over.
type expansion struct {
	sh      *shell
	config  expand.Config
	splits  bool   // what is handed over may be split into fields
	spreads bool   // and that may be a whole array
	length  int    // no field is longer
	operand string // see instrument
}

// expanding runs an expansion, and frees what it held.
func expanding[T any](sh *shell, do func(*expansion) (T, error)) T {
	sh.check()
	e := &expansion{sh: sh}
	e.config = expand.Config{
		Env: e, CmdSubst: e.substitute, ProcSubst: e.pipe, NoUnset: sh.settings["nounset"],
		GlobStar: sh.settings["globstar"], DotGlob: sh.settings["dotglob"], NullGlob: sh.settings["nullglob"], NoCaseGlob: sh.settings["nocaseglob"],
	}
	if !sh.settings["noglob"] {
		e.config.ReadDir2 = e.readDir
	}
	mark := sh.held
	result, err := do(e)
	sh.releaseTo(mark)
	if err != nil {
		sh.abandon("%v", err)
	}
	return result
}

func (sh *shell) fields(words ...*syntax.Word) (all []string) {
	for _, word := range words {
		if text := word.Lit(); text != "" && !strings.ContainsAny(text, `\*?[{~`) {
			all = append(all, text)
			continue
		}
		fields := expanding(sh, func(e *expansion) (fields []string, _ error) {
			for _, part := range word.Parts {
				switch part := part.(type) {
				case *syntax.ParamExp:
					e.splits, e.spreads = true, e.spreads || !isElement(part)
				case *syntax.CmdSubst:
					e.splits = true
				default:
					e.length += int(part.End().Offset() - min(part.Pos().Offset(), part.End().Offset()))
				}
			}
			for field, err := range expand.FieldsSeq(&e.config, word) {
				if err != nil {
					return nil, err
				}
				sh.hold(itemCost + len(field))
				fields = append(fields, strings.Clone(field)) // or it could keep a far longer text alive
			}
			return fields, nil
		})
		sh.hold(sizeOf(fields))
		all = append(all, fields...)
	}
	return all
}

// isElement reports whether an expansion is ${name[index]} and no more.
func isElement(pe *syntax.ParamExp) bool {
	return pe.Index != nil && !isWholeArray(pe) && !pe.Excl && pe.Exp == nil && pe.Repl == nil
}

func isWholeArray(pe *syntax.ParamExp) bool {
	index, _ := pe.Index.(*syntax.Word)
	return index != nil && (index.Lit() == "@" || index.Lit() == "*")
}

func (sh *shell) text(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) string {
	text := expanding(sh, func(e *expansion) (string, error) { return how(&e.config, word) })
	sh.hold(len(text))
	return text
}

func (sh *shell) literal(word *syntax.Word) string  { return sh.text(unescaped(word), expand.Literal) }
func (sh *shell) document(word *syntax.Word) string { return sh.text(word, expand.Document) }

// unescaped turns backslashes into quotes, since expand.Literal would keep them.
func unescaped(word *syntax.Word) *syntax.Word {
	if word == nil {
		return nil
	}
	out := &syntax.Word{}
	for _, part := range word.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok || !strings.Contains(lit.Value, `\`) {
			out.Parts = append(out.Parts, part)
			continue
		}
		out.Parts = append(out.Parts, &syntax.SglQuoted{Value: unescape(lit.Value)})
	}
	return out
}

// unescape drops each backslash, and keeps the byte after it.
func unescape(s string) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		out = append(out, s[i])
	}
	return string(out)
}

func (sh *shell) arithmetic(expr syntax.ArithmExpr) int {
	return expanding(sh, func(e *expansion) (int, error) { return expand.Arithm(&e.config, expr) })
}

// compileGlob returns a test of a whole text, in which * also matches a slash.
// The usual patterns, such as "*.go", need no regular expression.
func compileGlob(glob string, fold bool) (func(string) bool, error) {
	if len(glob) > vfs.MaxPattern {
		return nil, fmt.Errorf("a pattern is longer than %d bytes", vfs.MaxPattern)
	}
	if prefix, suffix, star := strings.Cut(glob, "*"); !fold && !strings.ContainsAny(prefix+suffix, `\*?[`) {
		return func(text string) bool {
			rest, ok := strings.CutPrefix(text, prefix)
			return ok && strings.HasSuffix(rest, suffix) && (star || rest == "")
		}, nil
	}
	mode := pattern.EntireString
	if fold {
		mode |= pattern.NoGlobCase
	}
	expr, err := pattern.Regexp(glob, mode)
	if err != nil { // as in bash, a bracket that is not closed is itself
		expr = "^" + regexp.QuoteMeta(glob) + "$"
	}
	re, err := regexp.Compile(expr)
	return re.MatchString, err
}

func (sh *shell) matches(word *syntax.Word, subject string) bool {
	if slices.ContainsFunc(word.Parts, func(p syntax.WordPart) bool { _, ok := p.(*syntax.ExtGlob); return ok }) {
		sh.abandon("%v: extended globs are not supported", word.Pos())
	}
	test, err := compileGlob(sh.text(word, expand.Pattern), false)
	if err != nil {
		sh.abandon("%v", err)
	}
	return test(subject)
}

// hand charges for text that goes to the expander, which copies it, and may split it.
func (e *expansion) hand(texts ...string) {
	size := 0
	for _, text := range texts {
		size += len(text)
		if e.splits {
			size += itemCost * e.sh.separators(text)
		}
		e.length += len(text)
	}
	e.sh.check()
	e.sh.hold(size + itemCost*len(texts))
}

func (sh *shell) ifs() string {
	if v := sh.vars["IFS"]; v.Set {
		return v.Str
	}
	return " \t\n"
}

// separators returns at least the number of places at which text would be split.
func (sh *shell) separators(text string) (n int) {
	ifs := sh.ifs()
	if len(ifs) > 8 {
		return len(text)
	}
	for i := range len(ifs) {
		n += strings.Count(text, ifs[i:i+1])
	}
	return n
}

func (sh *shell) lookup(name string) variable {
	var value string
	switch n, _ := strconv.Atoi(name); {
	case name == "@" || name == "*":
		return variable{Variable: expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, sh.params...)}, size: sizeOf(sh.params)}
	case n > 0 && n <= len(sh.params):
		value = sh.params[n-1]
	case name == "#":
		value = strconv.Itoa(len(sh.params))
	case name == "?":
		value = strconv.Itoa(sh.status)
	case name == "0":
		value = "sh"
	case name == "$" || name == "!":
		value = "1"
	case name == "RANDOM":
		value = strconv.Itoa(rand.IntN(1 << 15))
	case strings.HasPrefix(name, homePrefix): // or the expander would ask the host about ~user
		value = "~" + name[len(homePrefix):]
	case strings.HasPrefix(name, countPrefix):
		v := sh.vars[name[len(countPrefix):]]
		value = strconv.Itoa(len(v.List) + len(v.Map) + 1 - statusOf(v.Kind == expand.String))
	default:
		return sh.vars[name]
	}
	return variable{Variable: scalar(value), size: len(value)}
}

// Get implements expand.Environ.
func (e *expansion) Get(name string) expand.Variable {
	if name == operandName {
		return scalar(e.operand)
	}
	v := e.sh.lookup(name)
	if name == "PWD" && e.sh.vars[name].Str != e.sh.dir { // globs start from it
		v.Variable = scalar(e.sh.dir)
	}
	e.hand(v.Str)
	few := e.sh.opts.Memory / (4 * itemCost) // bytes whose fields need not be counted
	switch {
	case v.Kind == expand.String:
	case e.spreads && v.size > few, e.splits && v.longest > few:
		e.hand(v.List...)
		for _, value := range v.Map {
			e.hand(value)
		}
	default:
		e.sh.hold(v.size)
	}
	return v.Variable
}

// Each implements expand.Environ.
func (e *expansion) Each(visit func(string, expand.Variable) bool) {
	for name, v := range e.sh.vars {
		if e.hand(name); !visit(name, v.Variable) {
			return
		}
	}
}

// Set implements expand.WriteEnviron.
func (e *expansion) Set(name string, v expand.Variable) error {
	if name == "" || v.Kind != expand.String {
		return errors.New("an expansion cannot assign to an element of an array: write a[i]=$((a[i] + 1))")
	}
	e.sh.setString(name, v.Str)
	return nil
}

func (e *expansion) output(stmts []*syntax.Stmt) []byte {
	sh := e.sh
	defer sh.releaseTo(sh.held)
	out := &capture{owner: sh}
	if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn { // $(<file)
		sh.substitution = statusOf(sh.redirected(stmts[0].Redirs, func() {
			if _, err := sh.stdin.WriteTo(out); err != nil {
				sh.abandon("%s", reason(err))
			}
		}))
		return out.data
	}
	errexit := sh.settings["errexit"]
	sh.settings["errexit"] = false // bash does not pass it on
	sh.substitution = sh.subshell(out, stmts...)
	sh.settings["errexit"] = errexit
	return out.data
}

func (e *expansion) substitute(w io.Writer, cs *syntax.CmdSubst) error {
	if len(cs.Stmts) == 1 && cs.Stmts[0].Coprocess {
		e.prepareOperand(cs.Stmts[0].Cmd.(*syntax.CallExpr).Args[0].Parts[0].(*syntax.ParamExp))
		return nil
	}
	text := string(e.output(cs.Stmts))
	e.hand(text)
	_, err := io.WriteString(w, text)
	return err
}

// pipe runs <(...) to its end, and returns a path that reads its output.
func (e *expansion) pipe(ps *syntax.ProcSubst) (string, error) {
	data, name := e.output(ps.Stmts), pipeName(len(e.sh.pipes))
	e.sh.store(len(data) + 4*itemCost)
	e.sh.pipes[name] = data
	return name, nil
}

func pipeName(i int) string { return "/dev/fd/" + strconv.Itoa(63+i) }

// closePipes keeps only the first n.
func (sh *shell) closePipes(n int) {
	for len(sh.pipes) > n {
		name := pipeName(len(sh.pipes) - 1)
		sh.store(-len(sh.pipes[name]) - 4*itemCost)
		delete(sh.pipes, name)
	}
}

func (e *expansion) readDir(name string) ([]fs.DirEntry, error) {
	dir, err := e.sh.stat(name, vfs.FollowAll)
	if err != nil {
		return nil, fs.ErrNotExist
	}
	entries, err := e.sh.entries(&dir, vfs.NamesOnly)
	e.sh.hold(len(entries) * (len(name) + e.length))
	out := make([]fs.DirEntry, len(entries))
	for i := range entries {
		out[i] = dirEntry{&entries[i]}
	}
	return out, err
}

type dirEntry struct{ entry *vfs.Entry }

func (d dirEntry) Name() string             { return d.entry.Name }
func (d dirEntry) IsDir() bool              { return d.entry.Attr.Mode.IsDir() }
func (d dirEntry) Type() fs.FileMode        { return d.entry.Attr.Mode.FileMode().Type() }
func (dirEntry) Info() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

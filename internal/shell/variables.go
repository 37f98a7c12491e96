package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

type variable struct {
	expand.Variable
	size    int  // bytes charged for it
	longest int  // no element is longer
	shared  bool // another shell may be reading its elements
}

func scalar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func sizeOf(items []string) int {
	size := itemCost * len(items)
	for _, item := range items {
		size += len(item)
	}
	return size
}

// store charges n bytes until the shell ends. A subshell gets nothing back for
// dropping what its parent still holds.
func (sh *shell) store(n int) {
	before := max(sh.stored, 0)
	sh.stored += n
	sh.charge(max(sh.stored, 0) - before)
}

// put replaces a variable, or removes it if v is not declared.
func (sh *shell) put(name string, v variable) {
	sh.store(v.size - sh.vars[name].size)
	if v.Declared() {
		sh.vars[name] = v
	} else {
		delete(sh.vars, name)
	}
}

// writable returns a variable whose elements may be changed in place.
func (sh *shell) writable(name string) variable {
	v := sh.vars[name]
	if !syntax.ValidName(name) {
		sh.abandon("%q cannot be assigned to", name)
	}
	if v.ReadOnly {
		sh.abandon("%s: readonly variable", name)
	}
	if v.shared {
		v.List, v.Indexes, v.Map, v.shared = slices.Clone(v.List), slices.Clone(v.Indexes), maps.Clone(v.Map), false
		sh.vars[name] = v
	}
	return v
}

// setString clones the value, which could otherwise keep a far longer string alive unpaid.
func (sh *shell) setString(name, value string) {
	if v := sh.writable(name); v.Kind == expand.Indexed || v.Kind == expand.Associative {
		sh.setElement(name, subscript{key: "0"}, value, false)
		return
	}
	sh.put(name, variable{Variable: scalar(strings.Clone(value)), size: 4*itemCost + len(name) + len(value)})
}

// clear makes a variable an empty array.
func (sh *shell) clear(name string, kind expand.ValueKind) {
	sh.writable(name)
	v := variable{Variable: expand.Variable{Set: true, Kind: kind, List: []string{}}, size: 4*itemCost + len(name)}
	if kind == expand.Associative {
		v.List, v.Map = nil, map[string]string{}
	}
	sh.put(name, v)
}

// subscript is a key of an associative array, or an index of any other.
type subscript struct {
	key   string
	index int
}

func (v *variable) nextIndex() int {
	if n := len(v.Indexes); n > 0 {
		return v.Indexes[n-1] + 1
	}
	if v.Kind == expand.String {
		return 1
	}
	return len(v.List)
}

func (sh *shell) setElement(name string, at subscript, value string, appending bool) {
	v := sh.writable(name)
	value = strings.Clone(value)
	var old string
	var found bool
	if v.Kind == expand.Associative {
		if old, found = v.Map[at.key]; appending {
			value = old + value
		}
		v.Map[strings.Clone(at.key)] = value
	} else {
		if v.Kind == expand.String {
			v.List, v.Str, v.longest = []string{v.Str}, "", len(v.Str)
		}
		v.Set, v.Kind = true, expand.Indexed
		if at.index < 0 {
			if at.index += v.nextIndex(); at.index < 0 {
				sh.abandon("%s: bad array subscript", name)
			}
		}
		i := v.slot(at.index)
		if found = i >= 0; !found {
			i = -i - 1
			v.List = slices.Insert(v.List, i, "")
		}
		if old = v.List[i]; appending {
			value = old + value
		}
		v.List[i] = value
	}
	v.longest = max(v.longest, len(value))
	if v.size += len(value) - len(old); !found {
		v.size += itemCost + len(at.key)
	}
	sh.put(name, v)
}

// slot returns where an index is in List. For a new one it records the index,
// and returns -1 less the place at which to insert its element.
func (v *variable) slot(index int) int {
	if v.Indexes == nil {
		switch {
		case index < len(v.List):
			return index
		case index == len(v.List):
			return -1 - index
		}
		for i := range v.List {
			v.Indexes = append(v.Indexes, i)
		}
	}
	i, found := slices.BinarySearch(v.Indexes, index)
	if found {
		return i
	}
	v.Indexes = slices.Insert(v.Indexes, i, index)
	return -1 - i
}

func (sh *shell) setList(name string, items []string) {
	sh.clear(name, expand.Indexed)
	for i, item := range items {
		sh.setElement(name, subscript{index: i}, item, false)
	}
}

func (sh *shell) subscript(name string, expr syntax.ArithmExpr) subscript {
	if sh.vars[name].Kind != expand.Associative {
		return subscript{index: sh.arithmetic(expr)}
	}
	word, ok := expr.(*syntax.Word)
	if !ok {
		sh.abandon("%s: put the key in quotes", name)
	}
	return subscript{key: sh.literal(word)}
}

func (sh *shell) assign(as *syntax.Assign) {
	name := as.Name.Value
	switch {
	case as.Array != nil:
		sh.assignArray(name, as)
	case as.Index != nil:
		sh.setElement(name, sh.subscript(name, as.Index), sh.literal(as.Value), as.Append)
	case as.Append:
		tail := sh.literal(as.Value)
		sh.setString(name, sh.vars[name].String()+tail)
	default:
		sh.setString(name, sh.literal(as.Value))
	}
}

func (sh *shell) assignArray(name string, as *syntax.Assign) {
	var places []subscript
	var values []string
	v, next := sh.vars[name], 0
	if as.Append {
		next = v.nextIndex()
	}
	for _, elem := range as.Array.Elems {
		if elem.Index != nil {
			at := sh.subscript(name, elem.Index)
			places, values, next = append(places, at), append(values, sh.literal(elem.Value)), at.index+1
			continue
		}
		for _, value := range sh.fields(elem.Value) {
			places, values = append(places, subscript{index: next}), append(values, value)
			next++
		}
	}
	if !as.Append {
		sh.clear(name, max(v.Kind, expand.Indexed))
	}
	for i, at := range places {
		sh.setElement(name, at, values[i], false)
	}
}

// hide sets a variable aside in scope, until restore.
func (sh *shell) hide(scope map[string]variable, name string) {
	if _, hidden := scope[name]; !hidden {
		v := sh.writable(name)
		v.shared = true
		scope[name] = v
		sh.store(v.size + itemCost)
	}
}

func (sh *shell) restore(scope map[string]variable) {
	for name, v := range scope {
		sh.store(-v.size - itemCost)
		sh.put(name, v)
	}
}

// declare is also local, export and readonly. No process starts, so export only assigns.
func (sh *shell) declare(clause *syntax.DeclClause) {
	variant, flags := clause.Variant.Value, ""
	sh.status = 0
	if variant == "local" && len(sh.locals) == 0 {
		sh.complain("local: can only be used in a function")
		sh.status = 1
		return
	}
	for _, as := range clause.Args {
		if as.Name != nil {
			sh.declareOne(variant, flags, as)
			continue
		}
		for _, field := range sh.fields(as.Value) {
			if letters, ok := strings.CutPrefix(field, "-"); ok {
				if flags += letters; strings.Trim(letters, "aAgrx") != "" {
					sh.complain("%s: unknown option %s: it takes -a, -A, -g, -r and -x", variant, field)
					sh.status = statusUsage
					return
				}
				continue
			}
			name, value, assigns := strings.Cut(field, "=")
			word := &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: value}}}
			sh.declareOne(variant, flags, &syntax.Assign{Name: &syntax.Lit{Value: strings.Clone(name)}, Value: word, Naked: !assigns})
		}
	}
}

func (sh *shell) declareOne(variant, flags string, as *syntax.Assign) {
	name := as.Name.Value
	if len(sh.locals) > 0 && variant != "export" && variant != "readonly" && !strings.Contains(flags, "g") {
		scope := sh.locals[len(sh.locals)-1]
		_, again := scope[name]
		if sh.hide(scope, name); as.Naked && !again {
			sh.put(name, variable{})
		}
	}
	if kind := sh.vars[name].Kind; strings.Contains(flags, "A") && kind != expand.Associative {
		sh.clear(name, expand.Associative)
	} else if strings.Contains(flags, "a") && kind == expand.Unknown {
		sh.clear(name, expand.Indexed)
	}
	if !as.Naked {
		sh.assign(as)
	}
	if v, ok := sh.vars[name]; ok && (variant == "readonly" || strings.Contains(flags, "r")) {
		v.ReadOnly = true
		sh.vars[name] = v
	}
}

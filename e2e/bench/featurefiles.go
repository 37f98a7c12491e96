//go:build linux

package main

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// work is the session that the file features use.
const work = "work"

// fileOp is one operation on the session's files. The program in the folder mounted decodes it too.
type fileOp struct{ Verb, Path, Arg string }

// fileFeature is some operations of one verb. A cell gives the time of one.
type fileFeature struct {
	name string
	job  job
	ops  []fileOp
	want func(fileOp) int // its answer, which for a change is zero
	then outcome
}

func checksum(content []byte) int { return int(crc32.ChecksumIEEE(content)) }

func quoted(names []string) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = rig.Quote(name)
	}
	return strings.Join(words, " ")
}

// fileFeatures can be run in any selection: none needs an earlier one's change.
func (in *input) fileFeatures() []fileFeature {
	const n = 40
	each := func(verb string, names []string, suffix string, arg func(name string) string) (ops []fileOp) {
		for _, name := range names {
			ops = append(ops, fileOp{verb, name + suffix, arg(name)})
		}
		return ops
	}
	one := func(verb, path, arg string) []fileOp { return []fileOp{{verb, path, arg}} }
	answer := func(n int) func(fileOp) int { return func(fileOp) int { return n } }
	none, content := func(string) string { return "" }, func(name string) string { return in.files[name] }
	size := func(op fileOp) int { return len(in.files[op.Path]) }
	sum := func(op fileOp) int { return checksum([]byte(in.files[op.Path])) }
	holds := func(names []string, suffix string) outcome {
		var want strings.Builder
		for _, name := range names {
			want.WriteString(in.files[name])
		}
		return outcome{fmt.Sprintf(`for f in %s; do cat "$f%s"; done`, quoted(names), suffix), want.String()}
	}
	counts := func(script string, n int) outcome { return outcome{script + " | wc -l", fmt.Sprint(n)} }
	text, files, zero := in.files[ledger], len(in.src), answer(0)
	last := text[strings.LastIndexByte(text[:len(text)-1], '\n')+1:]
	isLedger := func(name string) outcome {
		return outcome{fmt.Sprintf("wc -c <%s; tail -n 1 %[1]s", name), fmt.Sprintf("%d\n%s", len(text), last)}
	}
	moved, removed, lib := in.wide[:n], in.wide[n:2*n], files/10
	return []fileFeature{
		{"stat", same, each("stat", in.wide[2*n:3*n], "", none), size, outcome{}},
		{"read", same, each("read", in.wide[3*n:4*n], "", none), sum, outcome{}},
		{"list a wide folder", tenfold, one("list", "wide", ""), answer(len(in.wide)), outcome{}},
		{"glob", tenfold, one("glob", "src", rareExt), answer(files / 20), outcome{}},
		{"search a subtree", tenfold, one("search", "src/lib", rare), answer(files / 50), outcome{}},
		{"search it again", tenfold, one("search", "src/lib", rare), answer(files / 50), outcome{}},
		{"search the tree", tenfold, one("search", "src", rare), answer(files / 50), outcome{}},
		{"search that again", tenfold, one("search", "src", rare), answer(files / 50), outcome{}},
		{"read a large file", tenfold, one("download", ledger, ""), sum, outcome{}},
		{"count its lines", tenfold, one("count", ledger, ""), answer(ledgerLines * in.scale), outcome{}},
		{"read its last line", same, one("tail", ledger, last), answer(checksum([]byte(last))), outcome{}},
		{"cut, sort and uniq it", tenfold, one("sort", ledger, ""), answer(16), outcome{}},
		{"write", same, each("write", moved, ".new", content), zero, holds(moved, ".new")},
		{"mkdir", same, each("mkdir", moved, ".d", none), zero, counts("find wide -type d", n+1)},
		{"rename", same, each("rename", moved, "", func(name string) string { return name + ".old" }), zero, holds(moved, ".old")},
		{"remove", same, each("remove", removed, "", none), zero, outcome{fmt.Sprintf(`for f in %s; do [ ! -e "$f" ]; done; echo gone`, quoted(removed)), "gone"}},
		{"write a large file", tenfold, one("upload", "upload", text), zero, isLedger("upload")},
		{"copy a large file", tenfold, one("copy", ledger, "copy"), zero, isLedger("copy")},
		{"replace text in it", tenfold, one("edit", ledger, last), zero, outcome{"tail -n 1 " + ledger, "#" + last}},
		{"append to it", same, one("append", ledger, "end\n"), zero, outcome{"tail -n 1 " + ledger, "end"}},
		{"copy a tree", tenfold, one("copy tree", "src/lib", "lib"), zero, counts("find lib -type f", lib)},
		{"remove a tree", tenfold, one("remove tree", "src/lib", ""), zero, counts("find src -type f", files-lib)},
		{"rename a tree", same, one("rename tree", "src", "moved"), zero, counts("find moved -type f", files-lib)},
	}
}

// performer does operations, and returns how long that took and their answers. If it lacks their verb it returns none.
type performer func([]fileOp) (time.Duration, []int)

// verbs is an interface's way to do each operation that it offers.
type verbs map[string]func(path, arg string) int

func (v verbs) perform(ops []fileOp) (time.Duration, []int) {
	do, answers := v[ops[0].Verb], []int(nil)
	if do == nil {
		return 0, nil
	}
	return once(0, func() {
		for _, op := range ops {
			answers = append(answers, do(op.Path, op.Arg))
		}
	}).wall, answers
}

// alias offers more verbs, each as one that is there.
func (v verbs) alias(pairs ...string) verbs {
	for pair := range slices.Chunk(pairs, 2) {
		v[pair[0]] = v[pair[1]]
	}
	return v
}

// withTrees is for an interface that treats a tree as it does a file.
func (v verbs) withTrees() verbs {
	return v.alias("copy tree", "copy", "rename tree", "rename", "remove tree", "remove")
}

func (t *trial) timeFiles(perform performer) {
	for _, f := range t.fileFeatures() {
		took, answers := perform(f.ops)
		if answers == nil {
			t.record(f.name, f.job, 0, 0)
			continue
		}
		for i, op := range f.ops {
			expect(answers[i] == f.want(op), "%s of %s answered %d and not %d", op.Verb, op.Path, answers[i], f.want(op))
		}
		t.verify(f.name, work, f.then)
		t.record(f.name, f.job, took/time.Duration(len(f.ops)), len(f.ops))
	}
}

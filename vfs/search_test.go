package vfs_test

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/wsfsd/wsfsd/vfs"
)

func search(t *testing.T, tree vfs.Tree, q vfs.Query) string {
	t.Helper()
	var out []string
	for found, err := range tree.Search(t.Context(), q) {
		is(t, err, nil)
		for _, line := range found.Lines {
			out = append(out, fmt.Sprintf("%s:%d", found.Path, line.Number))
		}
	}
	return strings.Join(out, " ")
}

func TestSearchChoosesFiles(t *testing.T) {
	tree, _ := newTree(t, "a.go", "a/x.go", "a/y.md", "a0/z.go", "link.go -> a.go", "dir -> a")
	is(t, tree.WriteFile("early.bin", []byte("\x00."), 0o644), nil)
	is(t, tree.WriteFile("late.bin", []byte(strings.Repeat(".\n", 5000)+"\x00"), 0o644), nil)
	for want, q := range map[string]vfs.Query{
		"a.go:1 a/x.go:1 a/y.md:1 a0/z.go:1": {},
		"a.go:1 a/x.go:1":                    {Limit: 2},
		"./a0/z.go:1 link.go:1":              {Paths: []string{"./a0/", "link.go"}},
		"a.go:1 a0/z.go:1":                   {Globs: []string{"*.go", "!a/"}},
		"/a/y.md:1":                          {Paths: []string{"/a"}, Globs: []string{"a/*.md"}},
		"a.go:1 a/x.go:1 a/y.md:1":           {Filter: func(path string, _ bool) bool { return path != "a0" }},
		"early.bin:1 late.bin:1":             {Globs: []string{"*.bin"}, Binary: true, PerFile: 1},
	} {
		q.Pattern = "."
		equal(t, search(t, tree, q), want)
	}
}

func TestSearchReportsErrors(t *testing.T) {
	tree, _ := newTree(t, "a")
	errorsOf := func(ctx context.Context, q vfs.Query) (all []error) {
		for _, err := range tree.Search(ctx, q) {
			all = append(all, err)
		}
		return all
	}
	got := errorsOf(t.Context(), vfs.Query{Paths: []string{"missing", "a"}})
	is(t, got[0], fs.ErrNotExist)
	is(t, got[1], nil)
	is(t, errorsOf(t.Context(), vfs.Query{Pattern: "a)(b", Regexp: true})[0], vfs.ErrBadPattern)
	is(t, errorsOf(t.Context(), vfs.Query{Globs: []string{"["}})[0], vfs.ErrBadPattern)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	is(t, errorsOf(ended, vfs.Query{})[0], context.Canceled)
}

// naiveScan splits a text into lines, and tries each.
func naiveScan(q vfs.Query, text string) (want []vfs.Line) {
	expr := q.Pattern
	if !q.Regexp {
		expr = strings.ReplaceAll(regexp.QuoteMeta(expr), "\n", "|")
	}
	if expr = "(?:" + expr + ")"; q.IgnoreCase {
		expr = "(?i:" + expr + ")"
	}
	if q.WholeLine {
		expr = "^" + expr + "$"
	} else if q.Word {
		expr = `(^|[^\pL\d_])` + expr + `($|[^\pL\d_])`
	}
	re := regexp.MustCompile(expr)
	body := strings.TrimPrefix(text, "\ufeff")
	var lines []vfs.Line
	offset, count := len(text)-len(body), 0
	for raw := range strings.Lines(body) {
		line := strings.TrimSuffix(strings.TrimSuffix(raw, "\n"), "\r")
		selected := re.MatchString(line) != q.Invert && (q.PerFile == 0 || count < q.PerFile)
		if selected {
			count++
		}
		lines = append(lines, vfs.Line{Number: len(lines) + 1, Offset: int64(offset), Text: line, Context: !selected})
		offset += len(raw)
	}
	for i, line := range lines {
		if slices.ContainsFunc(lines[max(i-q.After, 0):min(i+q.Before+1, len(lines))], func(l vfs.Line) bool { return !l.Context }) {
			want = append(want, line)
		}
	}
	return want
}

// shredded lends each file in pieces of a few bytes.
type shredded struct {
	vfs.FS
	size int
}

func (s shredded) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (vfs.Attr, error) {
	var whole vfs.Data
	defer whole.Release()
	attr, err := s.FS.Read(c, ino, off, n, &whole)
	content := make([]byte, whole.Len())
	if err == nil {
		_, err = whole.CopyTo(content)
	}
	for piece := range slices.Chunk(content, s.size) {
		out.Spans = append(out.Spans, vfs.Span{Len: len(piece), Bytes: piece})
	}
	return attr, err
}

func TestSearchAgreesWithTryingEachLine(t *testing.T) {
	tree, _ := newTree(t)
	join := func(most int, parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), most/4, most), func(s []string) string { return strings.Join(s, "") })
	}
	rapid.Check(t, func(r *rapid.T) {
		text := join(1, "\ufeff").Draw(r, "mark") + join(80, "a", "b", "ab", "K", "k", "\u212a", "s", "\u017f", "é", "É", " ", "\xff", "\n", "\n", "\r\n").Draw(r, "text")
		for range 20 {
			flag := func(name string) bool { return rapid.Bool().Draw(r, name) }
			few := func(name string) int { return rapid.IntRange(0, 3).Draw(r, name) }
			q := vfs.Query{Regexp: flag("regexp"), IgnoreCase: flag("fold"), Word: flag("word"), WholeLine: few("line") == 3,
				Invert: few("invert") == 3, Before: few("before"), After: few("after"), PerFile: few("most")}
			if q.Pattern = join(3, "a", "b", "k", "S", "é", " ", "\n").Draw(r, "literal"); q.Regexp {
				q.Pattern = join(4, "a", "b+", "k?", "(ab|s)", "[ak]", "é", ".", "^", "$", "|", `\s`, `\b`, "a{0,2}", `\B`, "[^a]", "(?i:k)", `\x{fffd}`).Draw(r, "expr")
			}
			is(t, tree.WriteFile("f", []byte(text), 0o644), nil)
			pieces := vfs.Tree{FS: shredded{tree.FS, rapid.SampledFrom([]int{1, 7, 1000}).Draw(r, "piece")}}
			var got []vfs.Line
			for found, err := range pieces.Search(t.Context(), q) {
				is(t, err, nil)
				got = found.Lines
			}
			if want := naiveScan(q, text); !slices.Equal(got, want) {
				r.Fatalf("%+v\ngot  %+v\nwant %+v", q, got, want)
			}
		}
	})
}

func TestExpressionWithVeryManyStates(t *testing.T) {
	var text strings.Builder
	for i := range 1 << 13 {
		fmt.Fprintf(&text, "%016b\n", i*40503%(1<<16))
	}
	q := vfs.Query{Pattern: `1[01]{13}$`, Regexp: true}
	m, err := q.Compile()
	is(t, err, nil)
	equal(t, slices.Equal(m.Scan([]byte(text.String())).Lines, naiveScan(q, text.String())), true)
}

func FuzzMatcher(f *testing.F) {
	f.Add(`(foo|ba[rz])+\d`, "foo1\r\nbaz2\nno", true)
	f.Fuzz(func(t *testing.T, pattern, text string, fold bool) {
		q := vfs.Query{Pattern: pattern, Regexp: true, IgnoreCase: fold}
		m, err := q.Compile()
		if err == nil && !strings.Contains(pattern, "\n") && !strings.Contains(pattern, `\Q`) && !slices.Equal(m.Scan([]byte(text)).Lines, naiveScan(q, text)) {
			t.Error("the lines differ")
		}
	})
}

func TestFindAll(t *testing.T) {
	for want, q := range map[string]vfs.Query{
		"[[0 2] [3 5] [6 8] [10 12]]": {Pattern: "ab"},
		"[[0 2] [3 5] [10 12]]":       {Pattern: "ab", Word: true},
		"[[0 2] [3 5] [6 9] [10 12]]": {Pattern: "ab\nabc", Longest: true},
	} {
		m, err := q.Compile()
		is(t, err, nil)
		equal(t, fmt.Sprint(m.FindAll("ab ab abc ab")), want)
	}
}

func TestGlob(t *testing.T) {
	tree, _ := newTree(t, ".env", "a.go", "a/b/c.go", "a/x.md", "d/b/e.go", "link -> a")
	for pattern, want := range map[string]string{
		"**/*.go":        "a.go a/b/c.go d/b/e.go",
		"*":              ".env a.go a d link",
		"*/":             "a d",
		"./*/b/*.go":     "a/b/c.go d/b/e.go",
		"{a/b,d/b}/?.go": "a/b/c.go d/b/e.go",
		"/link/*.md":     "link/x.md",
		"a/**":           "a/b a/b/c.go a/x.md",
		"a/x.md":         "a/x.md",
		"missing/*":      "",
		"a.go/*":         "",
	} {
		got, err := tree.Glob(t.Context(), pattern)
		is(t, err, nil)
		equal(t, pattern+": "+strings.Join(got, " "), pattern+": "+want)
	}
	is(t, errOf(tree.Glob(t.Context(), "../*")), vfs.ErrOutside)
	is(t, errOf(tree.Glob(t.Context(), "[a")), vfs.ErrBadPattern)
	is(t, errOf(tree.Glob(t.Context(), strings.Repeat("{,}", 40))), vfs.ErrBadPattern)
}

func TestCopy(t *testing.T) {
	tree, _ := newTree(t, "a/b/c", "a/link -> b/c", "d/kept", "d/b/c", "f")
	is(t, tree.Copy("a", "d"), nil)
	holds(t, tree, "d/kept", "d/kept")
	holds(t, tree, "d/b/c", "a/b/c")
	is(t, tree.Copy("f", "d/b/c"), nil)
	holds(t, tree, "d/link", "f")
	holds(t, tree, "a/link", "a/b/c")
	is(t, tree.Copy("a", "a/b/new"), syscall.EINVAL)
	is(t, tree.Copy("/", "new"), syscall.EINVAL)
	is(t, tree.Copy("f", "./f"), syscall.EINVAL)
	is(t, tree.Copy("f", "a"), syscall.EISDIR)
	is(t, tree.Copy("a", "f"), syscall.ENOTDIR)
}

// Package sourcetest checks an implementation of source.Source.
package sourcetest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/wsfsd/wsfsd/workspace/source"
)

// Files are contents by path.
type Files = map[string]string

// Run checks a source of many files. serve returns one that holds the files, and a
// function that replaces them behind its back. A Writer's edits are checked too.
func Run(t *testing.T, serve func(t *testing.T, files Files) (s source.Source, replace func(Files))) {
	many := Files{"empty": "", "a b/ü%41+.md": "\ufeffone\r\ntwo\r\n", "a b/deep/er/x": "\x00\x01", "a b.txt": "dot", "large": strings.Repeat("0123456789", 40_000)}
	for i := range 10 {
		many[fmt.Sprintf("many/%d.md", i)] = fmt.Sprint("page ", i)
	}
	t.Run("empty", func(t *testing.T) {
		s, _ := serve(t, Files{})
		Holds(t, source.Mount{Source: s}, Files{})
	})
	t.Run("files, and then changes", func(t *testing.T) {
		s, replace := serve(t, many)
		before := Holds(t, source.Mount{Source: s}, many)
		next := Files{"a b.txt": "DOT", "new": "file"}
		replace(next)
		after := Holds(t, source.Mount{Source: s}, next)
		if was := before["a b.txt"].Version; was != "" && was == after["a b.txt"].Version {
			t.Errorf("an edit kept the version %q", was)
		}
		if w, ok := s.(source.Writer); ok {
			checkEdits(t, w, after)
		}
	})
}

func checkEdits(t *testing.T, w source.Writer, listed map[string]source.Item) {
	for _, item := range []source.Item{listed["a b.txt"], {Path: "made/here"}} {
		item.Size = 3
		if made, err := w.Put(t.Context(), item, strings.NewReader("put")); err != nil || made.Path != item.Path {
			t.Fatalf("Put(%q) = %+v, %v", item.Path, made, err)
		}
	}
	for range 2 {
		if err := w.Delete(t.Context(), listed["new"]); err != nil {
			t.Fatal(err)
		}
	}
	Holds(t, source.Mount{Source: w}, Files{"a b.txt": "put", "made/here": "put"})
}

// Holds checks that a source has just these files, with true sizes, and returns its items by
// path. It reads them all at once. A source that is a single file has it at "".
func Holds(t *testing.T, m source.Mount, want Files) map[string]source.Item {
	t.Helper()
	m.At = "at"
	prepared, err := source.Prepare([]source.Mount{m})
	if err != nil {
		t.Fatal(err)
	}
	items, err := prepared[0].Items(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	contents := make([]strings.Builder, len(items))
	var reads errgroup.Group
	for i, item := range items {
		reads.Go(func() error {
			size, err := prepared[0].Fetch(t.Context(), item, &contents[i])
			if err == nil && item.Size != source.UnknownSize && item.Size != size {
				err = fmt.Errorf("%q is listed with %d bytes, and has %d", item.Path, item.Size, size)
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		t.Fatal(err)
	}
	got, byPath := Files{}, map[string]source.Item{}
	for i, item := range items {
		got[item.Path], byPath[item.Path] = contents[i].String(), item
	}
	if !maps.Equal(got, want) {
		t.Fatalf("the source holds %.40q, want %.40q", got, want)
	}
	return byPath
}

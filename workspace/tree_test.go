package workspace

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

func rawTree(headers ...string) (data []byte) {
	for i, header := range headers {
		h := Hash{byte(i + 1)}
		data = append(append(data, header+"\x00"...), h[:]...)
	}
	return data
}

func TestMalformedTreeIsCleaned(t *testing.T) {
	tree, err := parseTree(rawTree("100664 z", "40000 .git", "040000 a", "100644 ..", "100644 a", "100744 a.b", "100644 x/y",
		"120000 git~1", "100644 z", "100644 "+strings.Repeat("n", 256)))
	must(t, err)
	want := []TreeEntry{{"a.b", Entry{filemode.Executable, Hash{6}}}, {"a", Entry{filemode.Dir, Hash{3}}}, {"z", Entry{filemode.Regular, Hash{1}}}}
	if !slices.Equal(tree.Entries, want) {
		t.Fatalf("the entries are %v", tree.Entries)
	}
	d := new(Workspace).newDraft()
	if edited := d.trees[d.edit(tree, map[string]Entry{"z": {}})]; !edited.entry(strings.Repeat("n", 256)).exists() {
		t.Fatal("an edit dropped a name that is too long to serve")
	}
}

func FuzzParseTree(f *testing.F) {
	f.Add(rawTree("100644 a", "100644 a.b", "40000 a", "40000 b", "100644 b0"))
	f.Add(rawTree("40000 a.b", "100644 a.c", "40000 a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		tree, err := parseTree(data)
		if err != nil {
			return
		}
		for i, e := range tree.Entries {
			if at, ok := tree.Find(e.Name); !ok || at != i {
				t.Fatalf("%q is at %d, and found at %d", e.Name, i, at)
			}
		}
		if again, err := parseTree(encodeTree(tree.all)); err != nil || !slices.Equal(again.all, tree.all) {
			t.Fatalf("cleaning is not stable: %v", err)
		}
	})
}

func TestWarmReadsAllocateNothing(t *testing.T) {
	w := newRepo(t, files{"large": strings.Repeat("x", maxSmallBlob+1), "small": ""}).open()
	root := head(t, w).Tree
	wantFiles(t, w, root, files{"large": strings.Repeat("x", maxSmallBlob+1), "small": ""})
	for _, name := range []string{"large", "small"} {
		tree, _ := w.CachedTree(root)
		i, _ := tree.Find(name)
		if _, known := tree.CachedSize(i); known {
			t.Fatal("a size is known too soon")
		}
		_, err := w.EntrySize(tree, i)
		must(t, err)
		allocations := testing.AllocsPerRun(100, func() {
			tree, _ := w.CachedTree(root)
			i, _ := tree.Find(name)
			size, known := tree.CachedSize(i)
			blob, cached := w.CachedBlob(tree.Entries[i].Hash)
			if !known || !cached || blob.Size != size || (blob.File == nil) == (blob.Bytes == nil) {
				t.Fatalf("%s is not warm", name)
			}
			if blob.File != nil {
				blob.File.Release()
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func TestNamesSortAsIfDirectoriesEndedInASlash(t *testing.T) {
	keys := []string{"", "a", "a-", "a.", "a./", "a/", "a/b", "a/b/", "a0", "a0/", "b"}
	for i, x := range keys {
		for j, y := range keys {
			a, aDir := strings.CutSuffix(x, "/")
			b, bDir := strings.CutSuffix(y, "/")
			if want := cmp.Compare(i, j); CompareNames(a, aDir, b, bDir) != want || CompareNames(a, aDir, y, false) != want {
				t.Errorf("%q and %q do not compare as %d", x, y, want)
			}
		}
	}
}

package workspace

import (
	"slices"
	"strings"
)

// File is a file, a symlink or a submodule, by its whole path.
type File struct {
	Path string
	Entry
}

// Files returns the files of a tree that are at a path or below it, sorted by path. The path "" gives all.
func (w *Workspace) Files(tree Hash, at string) (files []File, err error) {
	err = w.EachFile(tree, at, func(f File) error {
		if len(files) == cap(files) {
			files = slices.Grow(files, len(files)) // append grows a long slice by only a quarter
		}
		files = append(files, f)
		return nil
	})
	return files, err
}

// EachFile shows visit what Files would return, until it fails.
func (w *Workspace) EachFile(tree Hash, at string, visit func(File) error) error {
	prefix := ""
	for name := range strings.FieldsFuncSeq(at, func(r rune) bool { return r == '/' }) {
		t, err := w.Tree(tree)
		if err != nil {
			return err
		}
		var file Entry
		if file, tree = t.entry(name).split(); file.exists() && prefix+name == at {
			return visit(File{at, file})
		}
		prefix += name + "/"
	}
	return w.eachBelow(tree, prefix, 0, visit)
}

// eachBelow needs no sort: git's order of names is that of whole paths.
func (w *Workspace) eachBelow(tree Hash, dir string, depth int, visit func(File) error) error {
	if depth > maxDepth {
		return errTooDeep
	}
	t, err := w.Tree(tree)
	if err != nil {
		return err
	}
	for _, e := range t.all {
		if e.isDir() {
			err = w.eachBelow(e.Hash, dir+e.Name+"/", depth+1, visit)
		} else {
			err = visit(File{dir + e.Name, e.Entry})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// FindFile returns the entry at a path among sorted files, or an absent one.
func FindFile(files []File, path string) Entry {
	if i, ok := slices.BinarySearchFunc(files, path, func(f File, path string) int { return strings.Compare(f.Path, path) }); ok {
		return files[i].Entry
	}
	return Entry{}
}

// InTheWay reports whether a file at path is where one of some sorted files needs a folder, or
// is in a folder where one of them would be.
func InTheWay(path string, files []string) bool {
	i, _ := slices.BinarySearch(files, path+"/")
	clash := i < len(files) && strings.HasPrefix(files[i], path+"/")
	for end := len(path); end > 0 && !clash; end = strings.LastIndexByte(path[:end], '/') {
		_, clash = slices.BinarySearch(files, path[:end])
	}
	return clash
}

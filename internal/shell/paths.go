package shell

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"github.com/wsfsd/wsfsd/vfs"
)

// maxPath is Linux's PATH_MAX.
const maxPath = 4096

// errAbove means that a path names "/", which holds only the workspace.
var errAbove = errors.New("only " + Root + " holds files")

// inTree returns the tree's path for a script's. Inside the workspace it leaves
// ".." to the tree, which follows symlinks first.
func (sh *shell) inTree(name string) (string, error) {
	sh.check()
	switch {
	case name == "":
		return "", syscall.ENOENT
	case len(name) >= maxPath:
		return "", syscall.ENAMETOOLONG
	case name[0] != '/':
		name = sh.dir + "/" + name
	}
	start, depth, at := 0, 0, 0
	for part := range strings.SplitSeq(name, "/") {
		at += len(part) + 1
		switch {
		case part == "" || part == ".":
		case part == "..":
			depth = max(depth-1, 0)
		case depth > 0:
			depth++
		case part == Root[1:]:
			start, depth = at-1, 1
		default:
			return "", syscall.ENOENT
		}
	}
	if depth == 0 {
		return "", errAbove
	}
	return "." + name[start:], nil
}

// stat describes a path. "/" is a directory with no inode number.
func (sh *shell) stat(name string, follow vfs.Follow) (vfs.Attr, error) {
	if data, ok := sh.pipes[name]; ok {
		return vfs.Attr{Mode: vfs.TypeFIFO | 0o400, Size: uint64(len(data))}, nil
	}
	if name == "/dev/null" || name == "/dev/stdin" {
		return vfs.Attr{Mode: vfs.TypeChar | 0o666}, nil
	}
	path, err := sh.inTree(name)
	switch {
	case errors.Is(err, errAbove):
		return vfs.Attr{Mode: vfs.TypeDir | 0o555, Nlink: 3, Size: vfs.DirSize}, nil
	case err != nil:
		return vfs.Attr{}, err
	}
	return sh.tree.Resolve(path, follow)
}

// entries lists a directory by name.
func (sh *shell) entries(dir *vfs.Attr, detail vfs.Detail) ([]vfs.Entry, error) {
	return sh.appendEntries(nil, dir, detail)
}

func (sh *shell) appendEntries(list []vfs.Entry, dir *vfs.Attr, detail vfs.Detail) ([]vfs.Entry, error) {
	sh.check()
	switch {
	case !dir.Mode.IsDir():
		return list, syscall.ENOTDIR
	case dir.Ino == 0:
		root, err := sh.tree.Stat("")
		return append(list, vfs.Entry{Name: Root[1:], Attr: root}), err
	}
	start := len(list)
	for from, room := "", 16; ; room = len(list) - start {
		sh.hold(room * (itemCost + int(unsafe.Sizeof(vfs.Entry{}))))
		list = slices.Grow(list, room)
		page, err := sh.tree.FS.List(&sh.tree.Caller, dir.Ino, from, detail, list[len(list):len(list)+room])
		if err != nil {
			return list[:start], err
		}
		if list = list[:len(list)+page.Len]; page.End {
			break
		}
		from = list[len(list)-1].Key() + "\x00"
	}
	slices.SortFunc(list[start:], func(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// open reads a file up to its present size, so that `cat f >> f` ends.
func (sh *shell) open(name string) (r io.Reader, release func(), err error) {
	if name == "/dev/stdin" && sh.stdin != nil {
		return sh.stdin, func() {}, nil
	}
	node, err := sh.stat(name, vfs.FollowAll)
	switch {
	case err != nil:
		return nil, nil, err
	case node.Mode.IsDir():
		return nil, nil, syscall.EISDIR
	case node.Ino == 0:
		return bytes.NewReader(sh.pipes[name]), func() {}, nil
	case !node.Mode.IsRegular():
		return nil, nil, syscall.EINVAL
	}
	release, err = sh.keep(node.Ino)
	return io.NewSectionReader(sh.tree.ReaderAt(node.Ino), 0, int64(node.Size)), release, err
}

func (sh *shell) keep(ino vfs.Ino) (release func(), err error) {
	return func() { sh.tree.FS.Release(ino) }, sh.tree.FS.Hold(ino)
}

// create opens a file for writing, as > or >> does.
func (sh *shell) create(name string, appending bool) (w io.Writer, release func(), err error) {
	path, err := sh.inTree(name)
	if err != nil {
		return nil, nil, errAbove
	}
	if vfs.IsReadOnly(sh.tree.FS) {
		return nil, nil, syscall.EROFS
	}
	node, made, err := sh.statOrMake(path)
	switch {
	case made:
	case err == nil && node.Mode.IsDir():
		err = syscall.EISDIR
	case err == nil && !appending:
		_, err = sh.tree.FS.SetAttr(&sh.tree.Caller, node.Ino, vfs.SetAttr{Fields: vfs.FieldSize | vfs.FieldMtimeNow})
	}
	if err != nil {
		return nil, nil, err
	}
	release, err = sh.keep(node.Ino)
	return sh.tree.Appender(node.Ino), release, err
}

// statOrMake makes an empty file where there is nothing, and never replaces one that another has just made.
func (sh *shell) statOrMake(path string) (node vfs.Attr, made bool, err error) {
	if node, err = sh.tree.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return node, false, err
	}
	node, err = sh.tree.WriteFrom(path, strings.NewReader(""), 0o644, func(old *vfs.Attr) bool { return old == nil })
	if made = err == nil; errors.Is(err, vfs.ErrChanged) {
		node, err = sh.tree.Stat(path)
	}
	return node, made, err
}

// reason words an error as the C library does, without the tree's path.
func reason(err error) string {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}

// below joins a directory, as it was typed, and a name.
func below(dir, name string) string {
	if dir == "" || strings.HasSuffix(dir, "/") {
		return dir + name
	}
	return dir + "/" + name
}

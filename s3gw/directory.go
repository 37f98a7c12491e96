package s3gw

import (
	"errors"
	"iter"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/vfs"
)

// A directory's role is stored, after a version, in this extended attribute.
// One that came from a commit or a mount has none.
const roleXattr = "user.wsfsd.s3.dir"

const (
	// roleImplied goes with the last key below it.
	roleImplied = "1 implied"
	// roleMarker was PUT as an object, and is listed as one.
	roleMarker = "1 marker"
)

const (
	dirMode  = vfs.TypeDir | 0o755
	fileMode = vfs.TypeRegular | 0o644
)

// listable reports whether an entry, in a directory whose key has dirLen bytes,
// is an object or leads to one.
func listable(e *vfs.Entry, dirLen int) bool {
	room := maxKey - dirLen - len(e.Name)
	return (e.Attr.Mode.IsRegular() && room >= 0 || e.Attr.Mode.IsDir() && room > 0) && utf8.ValidString(e.Name)
}

// isDirObject reports whether a directory's own key exists. It does for a
// marker, and for a directory with no other key below it. So every directory
// holds a key, and a listing need not enter one to know that it is a prefix.
func (b bucket) isDirObject(dir vfs.Ino, keyLen int) (bool, error) {
	if role, err := b.xattr(dir, roleXattr); role == roleMarker || err != nil {
		return true, err
	}
	for e, err := range b.entries(dir, vfs.NamesOnly) {
		if err != nil || listable(&e, keyLen) {
			return false, err
		}
	}
	return true, nil
}

// entries yields a directory's entries in order of their keys.
func (b bucket) entries(dir vfs.Ino, detail vfs.Detail) iter.Seq2[vfs.Entry, error] {
	return vfs.Tree{FS: b.fs, Caller: *b.caller}.Sorted(dir, detail)
}

// mkdir makes a directory in dir.
func (b bucket) mkdir(dir vfs.Ino, name string, xattrs ...vfs.Xattr) (vfs.Ino, error) {
	made, err := b.fs.Create(b.caller, dir, name, vfs.NewNode{Mode: dirMode, Xattrs: xattrs})
	return made.Node.Ino, err
}

// atKey runs a step that makes the node at a key, after check has accepted its
// place and the directories on the way exist. It repeats both after a race, and
// leaves no directory behind if it fails.
func (b bucket) atKey(key string, check, step func(*place) error) error {
	var p place
	implied := false
	err := retry(func() (err error) {
		if p, err = b.locate(key); err != nil {
			return err
		}
		if err := check(&p); err != nil {
			return err
		}
		for p.missing != "" {
			name, rest, _ := strings.Cut(p.missing, "/")
			dir, err := b.mkdir(p.dir, name, vfs.Xattr{Name: roleXattr, Value: roleImplied})
			if err != nil {
				return err
			}
			p.dir, p.missing, implied = dir, rest, true
		}
		return step(&p)
	})
	if err != nil && implied {
		b.prune(p.dir, strings.TrimSuffix(strings.TrimSuffix(key, "/"), p.missing+p.name))
	}
	if errors.Is(err, syscall.ENOENT) {
		// No race lasts through every try: the name is hidden.
		return errRefusedByRule
	}
	return err
}

// prune removes the directory with that key, and then its parents, for as long
// as they are implied and empty. One that cannot be removed simply stays.
func (b bucket) prune(dir vfs.Ino, key string) {
	for tries := 0; key != "" && tries < maxTries; {
		parent, self, err := b.fs.Lookup(b.caller, dir, "..")
		if err != nil {
			return
		}
		if role, _ := b.xattr(dir, roleXattr); role != roleImplied {
			return
		}
		split := strings.LastIndexByte(key[:len(key)-1], '/') + 1
		// The version keeps a marker that was PUT just now.
		switch _, err := b.fs.Remove(b.caller, parent.Ino, key[split:len(key)-1], vfs.Rmdir, self.Version()); {
		case err == nil:
			dir, key = parent.Ino, key[:split]
		case errors.Is(err, vfs.ErrChanged):
			tries++
		default:
			return
		}
	}
}

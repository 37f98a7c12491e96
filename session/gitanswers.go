package session

import (
	"crypto/md5"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/vfs"
)

// The hook's answers are read-only files that a lookup in .git makes, and no
// listing shows. The hook never uses a name twice, and a number comes from the
// clock, so no client has either in its cache.
const (
	firstAnswerIno vfs.Ino = 1 << 62
	// An answer lasts until so many newer ones have been made. If that is too soon, the hook fails and git looks at everything.
	maxAnswers     = 1024
	maxAnswerBytes = 2 * maxAnswer
)

// answers holds the latest answers of all sessions.
type answers struct {
	mu    sync.Mutex
	all   []*answer // oldest first
	bytes int
}

type answer struct {
	session sessionID
	name    string
	attr    vfs.Attr
	script  []byte
}

func (t *answers) find(session sessionID, match func(*answer) bool) *answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range slices.Backward(t.all) {
		if a.session == session && match(a) {
			return a
		}
	}
	return nil
}

func (t *answers) add(a *answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.all, t.bytes = append(t.all, a), t.bytes+len(a.script)
	for len(t.all) > maxAnswers || t.bytes > maxAnswerBytes {
		t.bytes -= len(t.all[0].script)
		t.all = slices.Delete(t.all, 0, 1)
	}
}

// answering is the view of a session with a .git. To every mutation, an answer is a node that does not exist.
type answering struct{ *view }

func (v answering) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	node, parent, err = v.view.Lookup(c, dir, name)
	if isErrno(err, syscall.ENOENT) && strings.HasPrefix(name, gitdir.QueryPrefix) {
		node, err = v.lookupAnswer(c, dir, name)
	}
	return node, parent, err
}

func (v answering) lookupAnswer(c *vfs.Caller, dir vfs.Ino, name string) (vfs.Attr, error) {
	err := v.look(c, func(t tree) error {
		// Only there does it speak of the right work tree.
		parent, dirName, err := t.parent(dir)
		if err == nil && (parent != vfs.Root || dirName != gitdir.Name) {
			return syscall.ENOENT
		}
		return err
	})
	if err != nil {
		return vfs.Attr{}, err
	}
	if a := v.m.git.answers.find(v.id, func(a *answer) bool { return a.name == name }); a != nil {
		return a.attr, nil
	}
	if c.NoWait {
		return vfs.Attr{}, vfs.ErrWouldBlock
	}
	script, err := v.answerGit(gitdir.QueryToken(name))
	if err != nil {
		return vfs.Attr{}, err
	}
	now, size := v.m.clock.tick(), uint64(len(script))
	a := &answer{v.id, strings.Clone(name), vfs.Attr{
		Ino: firstAnswerIno | vfs.Ino(now), Mode: vfs.TypeRegular | 0o444, Nlink: 1, Owner: v.origin.user,
		Size: size, Used: size, Atime: now, Mtime: now, Ctime: now, Digest: vfs.Digest{Sum: md5.Sum(script)},
	}, script}
	v.m.git.answers.add(a)
	return a.attr, nil
}

func (v answering) Read(c *vfs.Caller, ino vfs.Ino, off uint64, count int, out *vfs.Data) (vfs.Attr, error) {
	if ino < firstAnswerIno {
		return v.view.Read(c, ino, off, count, out)
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	a := v.m.git.answers.find(v.id, func(a *answer) bool { return a.attr.Ino == ino })
	if a == nil || v.checkOpenLocked() != nil {
		return vfs.Attr{}, syscall.ESTALE
	}
	if rest := a.script[min(off, a.attr.Size):]; count > 0 && len(rest) > 0 {
		count = min(count, len(rest))
		out.Spans = append(out.Spans, vfs.Span{Len: count, Bytes: rest[:count]})
	}
	return a.attr, nil
}

func (v answering) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	if ino < firstAnswerIno {
		return v.view.GetAttr(c, ino)
	}
	return v.Read(c, ino, 0, 0, nil)
}

func (v answering) Access(c *vfs.Caller, ino vfs.Ino) (vfs.Access, vfs.Attr, error) {
	if ino < firstAnswerIno {
		return v.view.Access(c, ino)
	}
	attr, err := v.GetAttr(c, ino)
	return vfs.MayRead, attr, err
}

func (v answering) Xattrs(c *vfs.Caller, ino vfs.Ino, out []vfs.Xattr) ([]vfs.Xattr, error) {
	if ino < firstAnswerIno {
		return v.view.Xattrs(c, ino, out)
	}
	_, err := v.GetAttr(c, ino)
	return out, err
}

// Hold does not make an answer last longer.
func (v answering) Hold(ino vfs.Ino) error {
	if ino < firstAnswerIno {
		return v.view.Hold(ino)
	}
	_, err := v.GetAttr(nil, ino)
	return err
}

package proto9p

import (
	"encoding/binary"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// direntHeader is qid[13] offset[8] type[1] and the name's length[2].
const direntHeader = 24

// The offsets that follow "." and "..".
const (
	afterDot    = vfs.FirstCookie - 2
	afterDotDot = vfs.FirstCookie - 1
)

// page is room for one call of FS.ReadDir.
type page [128]vfs.Entry

// listing is an Rreaddir that is being filled.
type listing struct {
	*request
	left int // bytes
	full bool
}

func (r *request) readdir() error {
	id, after, count := r.Fid(), vfs.Cookie(r.U64()), r.U32()
	f, err := r.use(id)
	switch {
	case err != nil:
		return err
	case !f.readable():
		return syscall.EBADF
	}
	entries, ok := r.conn.pages.Get().(*page)
	if !ok {
		entries = new(page)
	}
	defer r.conn.pages.Put(entries)

	countAt, room := len(r.Out), r.conn.room(count)
	r.Out = r.out().U32(0)
	l := listing{request: r, left: room}
	if err := l.fill(&f, after, entries); err != nil {
		return err
	}
	if l.full && l.left == room {
		return syscall.EINVAL // an empty reply would mean the end
	}
	binary.LittleEndian.PutUint32(r.Out[countAt:], uint32(room-l.left))
	return nil
}

func (l *listing) fill(dir *file, after vfs.Cookie, entries *page) error {
	for !l.full {
		want := min(len(entries), l.left/direntHeader+1)
		got, err := dir.fs.ReadDir(&l.Caller, dir.ino, after, vfs.NamesOnly, entries[:want])
		if err != nil {
			return err
		}
		if after < afterDot {
			l.add(".", afterDot, &vfs.Attr{Ino: dir.ino, Mode: vfs.TypeDir})
		}
		if after < afterDotDot {
			if dir.ino == dir.root {
				got.Parent = dir.ino
			}
			l.add("..", afterDotDot, &vfs.Attr{Ino: got.Parent, Mode: vfs.TypeDir})
		}
		for i := range entries[:got.Len] {
			e := &entries[i]
			l.add(e.Name, e.Cookie, &e.Attr)
			after = e.Cookie
		}
		if got.End || got.Len == 0 {
			break
		}
	}
	return nil
}

// add gives the true d_type, which spares find, git and rm a walk and a getattr for each entry.
func (l *listing) add(name string, cookie vfs.Cookie, a *vfs.Attr) {
	size := direntHeader + len(name)
	if l.full = l.full || size > l.left; l.full {
		return
	}
	l.left -= size
	l.Grow(size)
	l.Out = l.out().QID(qidOf(a)).U64(uint64(cookie)).U8(uint8(a.Mode.Type() >> 12)).Text(name)
}

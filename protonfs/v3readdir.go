package protonfs

import (
	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// entryPage is the entries of one call to ReadDir.
type entryPage [128]vfs.Entry

const (
	// listingSize is a reply with no entries: the attributes, the verifier, the end of the list and eof.
	listingSize = postOpSize + 8 + 4 + 4
	// entrySize is an entry less its name: the list's link, the fileid and the cookie.
	entrySize = 4 + 8 + 8
	// plusSize is what READDIRPLUS adds to an entry.
	plusSize = postOpSize + 4 + handleXDRSize
)

// listing is a READDIR or READDIRPLUS reply in the making.
type listing struct {
	*call
	dir     node
	detail  vfs.Detail
	after   vfs.Cookie
	room    int // bytes left for entries
	dirRoom int // bytes left of dircount, which counts no attributes or handles
	entries int
}

func (c *call) readdir() error { return c.list(vfs.NamesOnly) }

func (c *call) readdirplus() error { return c.list(vfs.WithAttrs) }

func (c *call) list(detail vfs.Detail) error {
	l := listing{call: c, dir: c.readHandle(), detail: detail, after: vfs.Cookie(c.in.Uint64()), dirRoom: maxTransfer}
	c.in.Uint64() // A cookie is never stale, so the verifier is not used.
	if detail == vfs.WithAttrs {
		if dircount := c.in.Uint32(); dircount != 0 {
			l.dirRoom = int(min(dircount, maxTransfer))
		}
	}
	l.room = int(min(c.in.Uint32(), maxTransfer)) - listingSize
	if err := c.argsError(); err != nil {
		return err
	}
	buf := c.server.pages.Get().(*entryPage)
	defer c.server.pages.Put(buf)

	eof, err := l.fill(buf)
	if err != nil {
		return err
	}
	if l.room < 0 || l.entries == 0 && !eof {
		return errTooSmall
	}
	c.out.Bool(false)
	c.out.Bool(eof)
	return nil
}

// fill writes the directory's attributes and as many entries as fit.
func (l *listing) fill(buf *entryPage) (eof bool, err error) {
	for first := true; ; first = false {
		after := l.after
		if after < vfs.FirstCookie {
			after = 0
		}
		// Attributes can be costly, so ask for no more entries than could fit.
		want := min(max(l.room/l.size("x"), 1), len(buf))
		page, err := l.dir.export.FS.ReadDir(&l.caller, l.dir.ino, after, l.detail, buf[:want])
		if err != nil {
			return false, err
		}
		l.grow(listingSize + (page.Len+2)*(l.size("")+vfs.MaxName+1))
		if first && !l.putHead(&page) {
			return false, nil
		}
		for i := range page.Len {
			if !l.add(buf[i].Name, buf[i].Cookie, buf[i].Attr.Ino, &buf[i].Attr) {
				return false, nil
			}
		}
		if page.End {
			return true, nil
		}
	}
}

// putHead writes what comes before the entries of vfs, and reports whether it all fitted.
func (l *listing) putHead(page *vfs.Page) bool {
	const dot, dotDot vfs.Cookie = 1, 2
	putPostOp(&l.out, l.dir.export, &page.Dir)
	l.out.Uint64(0) // cookieverf
	return (l.after >= dot || l.add(".", dot, l.dir.ino, &page.Dir)) &&
		(l.after >= dotDot || l.add("..", dotDot, page.Parent, nil))
}

func (l *listing) size(name string) int {
	if l.detail == vfs.WithAttrs {
		return entrySize + xdr.StringSize(name) + plusSize
	}
	return entrySize + xdr.StringSize(name)
}

// add writes an entry if it fits.
func (l *listing) add(name string, cookie vfs.Cookie, ino vfs.Ino, attr *vfs.Attr) bool {
	size, dirSize := l.size(name), entrySize+xdr.StringSize(name)
	if size > l.room || dirSize > l.dirRoom && l.entries > 0 {
		return false
	}
	l.room, l.dirRoom, l.after, l.entries = l.room-size, l.dirRoom-dirSize, cookie, l.entries+1
	l.out.Bool(true)
	l.out.Uint64(uint64(ino))
	l.out.String(name)
	l.out.Uint64(uint64(cookie))
	if l.detail == vfs.WithAttrs {
		if attr == nil {
			l.out.Bool(false)
		} else {
			putPostOp(&l.out, l.dir.export, attr)
		}
		l.out.Bool(true)
		putHandle(&l.out, l.dir.export, ino)
	}
	return true
}

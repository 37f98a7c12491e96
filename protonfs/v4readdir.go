package protonfs

import "github.com/wsfsd/wsfsd/vfs"

// maxV4Entry is more than one entry takes, with every attribute.
const maxV4Entry = 1024

func (x *compound) readDir() error {
	after := vfs.Cookie(x.in.Uint64())
	x.in.Uint64() // A cookie is never stale, so the verifier is not used.
	x.in.Uint32() // dircount is a hint
	room, asked := min(int(min(x.in.Uint32(), maxTransfer)), x.room()), readBitmap(&x.in)
	if err := x.argsError(); err != nil {
		return err
	}
	q, err := x.newQuery(asked)
	if err != nil {
		return err
	}
	const tail = 4 + 4 // the end of the list, and eof
	end := len(x.out.Buf) + room - tail
	x.out.Uint64(0) // cookieverf
	start, eof := len(x.out.Buf), true
	if x.current.export != nil {
		if eof, err = x.putEntries(&q, after, end); err != nil {
			return err
		}
	}
	if start > end || len(x.out.Buf) == start && !eof {
		return errTooSmall
	}
	x.out.Bool(false)
	x.out.Bool(eof)
	return nil
}

// putEntries writes as many entries as fit before an offset in the reply.
func (x *compound) putEntries(q *query, after vfs.Cookie, end int) (eof bool, err error) {
	buf := x.server.pages.Get().(*entryPage)
	defer x.server.pages.Put(buf)
	detail, size := vfs.NamesOnly, 32
	if !q.attrs.without(bitmap{entryAttrs}).empty() {
		detail, size = vfs.WithAttrs, 128
	}
	for {
		// Attributes can be costly, so ask for about as many entries as could fit.
		want := min(max((end-len(x.out.Buf))/size, 1), len(buf))
		page, err := x.current.export.FS.ReadDir(&x.caller, x.current.ino, after, detail, buf[:want])
		if err != nil {
			return false, err
		}
		for i := range page.Len {
			e, at := &buf[i], len(x.out.Buf)
			x.grow(maxV4Entry)
			x.out.Bool(true)
			x.out.Uint64(uint64(e.Cookie))
			x.out.String(e.Name)
			x.putAttrs(q, &e.Attr)
			if len(x.out.Buf) > end {
				x.out.Buf = x.out.Buf[:at]
				return false, nil
			}
			after = e.Cookie
		}
		if page.End {
			return true, nil
		}
	}
}

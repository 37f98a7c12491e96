package nfstest

import (
	"errors"
	"syscall"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// listingSize is small, so that most listings take several calls.
const listingSize = 2048

// listing is one reply, with "." and "..".
type listing struct {
	entries []vfs.Entry
	dir     vfs.Attr
	eof     bool
}

// ReadDir implements vfs.FS, with READDIR for NamesOnly and READDIRPLUS for WithAttrs.
func (f *FS) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (page vfs.Page, err error) {
	list := f.readdir
	if detail == vfs.WithAttrs {
		list = f.readdirplus
	}
	for !page.End {
		l, err := list(c, dir, after)
		if err != nil {
			return vfs.Page{}, err
		}
		page.Dir, page.End = l.dir, l.eof
		for _, e := range l.entries {
			switch after = e.Cookie; {
			case vfs.IsDots(e.Name):
			case page.Len == len(out):
				page.End = false
				return f.withParent(c, dir, page)
			default:
				out[page.Len] = e
				page.Len++
			}
		}
	}
	return f.withParent(c, dir, page)
}

func (f *FS) withParent(c *vfs.Caller, dir vfs.Ino, page vfs.Page) (vfs.Page, error) {
	l, err := f.readdir(c, dir, 0)
	if err != nil {
		return vfs.Page{}, err
	}
	if len(l.entries) < 2 || l.entries[0].Name != "." || l.entries[0].Attr.Ino != l.dir.Ino || l.entries[1].Name != ".." {
		return vfs.Page{}, errors.New(`a listing does not begin with "." and ".."`)
	}
	page.Parent = l.entries[1].Attr.Ino
	return page, nil
}

func (f *FS) readdir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie) (l listing, err error) {
	args := nfsv3.Readdir3args{Dir: f.Handle(dir), Cookie: uint64(after), Count: listingSize}
	res, err := invoke(f, c, nfs.NFSProcedureReadDir, &args, readListing(vfs.NamesOnly))
	if err != nil {
		return l, err
	}
	for _, e := range res.entries {
		// READDIR gives neither the type nor the handle. An entry that has gone since gets no type.
		attr := f.known(vfs.Ino(e.Fileid)).attr
		if attr.Ino == 0 && !vfs.IsDots(e.Name) {
			if attr, _, err = f.Lookup(&vfs.Caller{}, dir, e.Name); err != nil && !errors.Is(err, syscall.ENOENT) {
				return l, err
			}
		}
		attr = vfs.Attr{Ino: vfs.Ino(e.Fileid), Mode: attr.Mode.Type()}
		l.entries = append(l.entries, vfs.Entry{Name: e.Name, Cookie: vfs.Cookie(e.Cookie), Attr: attr})
	}
	l.eof = res.eof
	l.dir, err = f.postOp(res.attr)
	return l, err
}

func (f *FS) readdirplus(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie) (l listing, err error) {
	args := nfsv3.Readdirplus3args{Dir: f.Handle(dir), Cookie: uint64(after), Dircount: listingSize, Maxcount: listingSize}
	res, err := invoke(f, c, nfs.NFSProcedureReadDirPlus, &args, readListing(vfs.WithAttrs))
	if err != nil {
		return l, err
	}
	for _, e := range res.entries {
		attr, err := f.named(e.NameHandle, e.NameAttributes)
		if err != nil && e.Name != ".." {
			return l, err
		}
		attr.Ino = vfs.Ino(e.Fileid)
		l.entries = append(l.entries, vfs.Entry{Name: e.Name, Cookie: vfs.Cookie(e.Cookie), Attr: attr})
	}
	l.eof = res.eof
	l.dir, err = f.postOp(res.attr)
	return l, err
}

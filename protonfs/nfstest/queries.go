package nfstest

import (
	"errors"
	"syscall"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// GetAttr implements vfs.FS.
func (f *FS) GetAttr(c *vfs.Caller, ino vfs.Ino) (vfs.Attr, error) {
	handle := f.Handle(ino)
	res, err := invoke(f, c, nfs.NFSProcedureGetAttr, &nfsv3.Getattr3args{Object: handle}, nfsv3.ReadGetattr3res)
	if err != nil {
		return vfs.Attr{}, err
	}
	return f.learn(handle, &res.(*nfsv3.Getattr3res_NFS3_OK).Resok.ObjAttributes), nil
}

// Access implements vfs.FS.
func (f *FS) Access(c *vfs.Caller, ino vfs.Ino) (vfs.Access, vfs.Attr, error) {
	const write, exec = nfsv3.ACCESS3_MODIFY | nfsv3.ACCESS3_EXTEND, nfsv3.ACCESS3_LOOKUP | nfsv3.ACCESS3_EXECUTE
	args := nfsv3.Access3args{Object: f.Handle(ino), Access: nfsv3.ACCESS3_READ | write | exec}
	res, err := invoke(f, c, nfs.NFSProcedureAccess, &args, nfsv3.ReadAccess3res)
	if err != nil {
		return 0, vfs.Attr{}, err
	}
	ok := res.(*nfsv3.Access3res_NFS3_OK).Resok
	var may vfs.Access
	for bits, access := range map[uint32]vfs.Access{nfsv3.ACCESS3_READ: vfs.MayRead, write: vfs.MayWrite, exec: vfs.MayExec} {
		if ok.Access&bits != 0 {
			may |= access
		}
	}
	attr, err := f.postOp(ok.ObjAttributes)
	return may, attr, err
}

// Lookup implements vfs.FS.
func (f *FS) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (node, parent vfs.Attr, err error) {
	res, err := invoke(f, c, nfs.NFSProcedureLookup, f.where(dir, name), nfsv3.ReadLookup3res)
	if errors.Is(err, syscall.ENOENT) {
		if parent, err = f.postOp(res.(*nfsv3.Lookup3res_default).Resfail.DirAttributes); err == nil {
			err = syscall.ENOENT
		}
	}
	if err != nil {
		return node, parent, err
	}
	ok := res.(*nfsv3.Lookup3res_NFS3_OK).Resok
	node, err = f.named(&nfsv3.PostOpFh3_TRUE{Handle: ok.Object}, ok.ObjAttributes)
	parent, parentErr := f.postOp(ok.DirAttributes)
	return node, parent, errors.Join(err, parentErr)
}

// Read implements vfs.FS.
func (f *FS) Read(c *vfs.Caller, ino vfs.Ino, off uint64, n int, out *vfs.Data) (attr vfs.Attr, err error) {
	var data []byte
	if f.known(ino).attr.Mode.IsSymlink() {
		data, attr, err = f.readlink(c, ino)
		data = data[min(off, uint64(len(data))):]
		data = data[:min(n, len(data))]
	} else {
		data, attr, err = f.read(c, ino, off, n)
	}
	if err == nil && len(data) > 0 {
		out.Spans = append(out.Spans, vfs.Span{Len: len(data), Bytes: data})
	}
	return attr, err
}

func (f *FS) readlink(c *vfs.Caller, ino vfs.Ino) ([]byte, vfs.Attr, error) {
	res, err := invoke(f, c, nfs.NFSProcedureReadlink, &nfsv3.Readlink3args{Symlink: f.Handle(ino)}, readLink)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	attr, err := f.postOp(res.attr)
	return []byte(res.target), attr, err
}

func (f *FS) read(c *vfs.Caller, ino vfs.Ino, off uint64, n int) (data []byte, attr vfs.Attr, err error) {
	for {
		args := nfsv3.Read3args{File: f.Handle(ino), Offset: off + uint64(len(data)), Count: uint32(min(n-len(data), vfs.MaxWrite))}
		res, err := invoke(f, c, nfs.NFSProcedureRead, &args, nfsv3.ReadRead3res)
		if err != nil {
			return nil, attr, err
		}
		ok := res.(*nfsv3.Read3res_NFS3_OK).Resok
		if attr, err = f.postOp(ok.FileAttributes); err != nil {
			return nil, attr, err
		}
		if int(ok.Count) != len(ok.Data) || ok.Eof != (args.Offset+uint64(ok.Count) >= attr.Size) || !ok.Eof && ok.Count != args.Count {
			return nil, attr, errors.New("the count or eof of a READ is wrong")
		}
		if data = append(data, ok.Data...); ok.Eof || len(data) == n {
			return data, attr, nil
		}
	}
}

// StatFS implements vfs.FS.
func (f *FS) StatFS(c *vfs.Caller) (vfs.StatFS, error) {
	res, err := invoke(f, c, nfs.NFSProcedureFSStat, &nfsv3.Fsstat3args{Fsroot: f.Handle(vfs.Root)}, nfsv3.ReadFsstat3res)
	if err != nil {
		return vfs.StatFS{}, err
	}
	ok := res.(*nfsv3.Fsstat3res_NFS3_OK).Resok
	return vfs.StatFS{Bytes: ok.Tbytes, FreeBytes: ok.Abytes, Nodes: ok.Tfiles, FreeNodes: ok.Afiles}, nil
}

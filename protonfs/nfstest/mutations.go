package nfstest

import (
	"encoding/binary"
	"errors"
	"io"
	"syscall"

	"github.com/buildbarn/go-xdr/pkg/protocols/nfsv3"
	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/vfs"
)

// SetAttr implements vfs.FS.
func (f *FS) SetAttr(c *vfs.Caller, ino vfs.Ino, set vfs.SetAttr) (vfs.Change, error) {
	if set.Has(vfs.FieldDigest) {
		return vfs.Change{}, syscall.EOPNOTSUPP
	}
	n := f.known(ino)
	args := nfsv3.Setattr3args{Object: n.handle, NewAttributes: Sattr(set), Guard: &nfsv3.Sattrguard3_FALSE{}}
	if set.IfCtime != 0 {
		args.Guard = &nfsv3.Sattrguard3_TRUE{ObjCtime: nfsTime(set.IfCtime)}
	}
	res, err := invoke(f, c, nfs.NFSProcedureSetAttr, &args, nfsv3.ReadSetattr3res)
	if err != nil {
		return vfs.Change{}, err
	}
	return f.change(n.attr, res.(*nfsv3.Setattr3res_NFS3_OK).Resok.ObjWcc)
}

// Write implements vfs.FS with an unstable WRITE.
func (f *FS) Write(c *vfs.Caller, ino vfs.Ino, off uint64, data []byte) (vfs.Change, error) {
	switch {
	case off == vfs.Append:
		return vfs.Change{}, syscall.EOPNOTSUPP
	case len(data) > vfs.MaxWrite:
		return vfs.Change{}, syscall.EINVAL
	}
	n := f.known(ino)
	args := nfsv3.Write3args{File: n.handle, Offset: off, Count: uint32(len(data)), Stable: nfsv3.UNSTABLE, Data: data}
	res, err := invoke(f, c, nfs.NFSProcedureWrite, &args, nfsv3.ReadWrite3res)
	if err != nil {
		return vfs.Change{}, err
	}
	ok := res.(*nfsv3.Write3res_NFS3_OK).Resok
	if ok.Count != args.Count {
		return vfs.Change{}, io.ErrShortWrite
	}
	return f.change(n.attr, ok.FileWcc)
}

// Sync implements vfs.FS with a COMMIT of the root, which in this server covers the tree.
func (f *FS) Sync(c *vfs.Caller) error {
	_, err := invoke(f, c, nfs.NFSProcedureCommit, &nfsv3.Commit3args{File: f.Handle(vfs.Root)}, nfsv3.ReadCommit3res)
	return err
}

// Create implements vfs.FS. Of node.Set it takes the size, which also truncates a file that is reused.
func (f *FS) Create(c *vfs.Caller, dir vfs.Ino, name string, node vfs.NewNode) (vfs.Created, error) {
	if node.How == vfs.Nameless || node.Xattrs != nil || node.Set.Has(^vfs.FieldSize) || len(node.Data) > 0 && !node.Mode.IsSymlink() {
		return vfs.Created{}, syscall.EOPNOTSUPP
	}
	last := f.known(dir).attr
	proc, args := createArgs(f.where(dir, name), &node)
	// The four procedures have results of one form.
	res, err := invoke(f, c, proc, args, nfsv3.ReadCreate3res)
	if err != nil {
		return vfs.Created{}, err
	}
	ok := res.(*nfsv3.Create3res_NFS3_OK).Resok
	attr, err := f.named(ok.Obj, ok.ObjAttributes)
	change, dirErr := f.change(last, ok.DirWcc)
	return vfs.Created{Node: attr, Dir: change, Existed: change.Before.Ctime == change.After.Ctime}, errors.Join(err, dirErr)
}

func createArgs(where io.WriterTo, node *vfs.NewNode) (nfs.NFSProcedure, io.WriterTo) {
	attrs := Sattr(vfs.SetAttr{Fields: vfs.FieldMode | node.Set.Fields, Mode: node.Mode, Size: node.Set.Size})
	device := nfsv3.Devicedata3{DevAttributes: attrs, Spec: nfsv3.Specdata3{Specdata1: node.Device.Major, Specdata2: node.Device.Minor}}
	var what nfsv3.Mknoddata3
	switch node.Mode.Type() {
	case vfs.TypeRegular:
		return nfs.NFSProcedureCreate, sequence{where, createHow(node, attrs)}
	case vfs.TypeDir:
		return nfs.NFSProcedureMkDir, sequence{where, &attrs}
	case vfs.TypeSymlink:
		return nfs.NFSProcedureSymlink, sequence{where, &attrs, text(node.Data)}
	case vfs.TypeChar:
		what = &nfsv3.Mknoddata3_NF3CHR{Device: device}
	case vfs.TypeBlock:
		what = &nfsv3.Mknoddata3_NF3BLK{Device: device}
	case vfs.TypeSocket:
		what = &nfsv3.Mknoddata3_NF3SOCK{PipeAttributes: attrs}
	case vfs.TypeFIFO:
		what = &nfsv3.Mknoddata3_NF3FIFO{PipeAttributes: attrs}
	default:
		what = &nfsv3.Mknoddata3_default{Type: nfsv3.NF3REG}
	}
	return nfs.NFSProcedureMkNod, sequence{where, what}
}

func createHow(node *vfs.NewNode, attrs nfsv3.Sattr3) nfsv3.Createhow3 {
	switch node.How {
	case vfs.Reuse:
		return &nfsv3.Createhow3_UNCHECKED{ObjAttributes: attrs}
	case vfs.Verify:
		return &nfsv3.Createhow3_EXCLUSIVE{Verf: [8]byte(binary.BigEndian.AppendUint64(nil, node.Verifier))}
	}
	return &nfsv3.Createhow3_GUARDED{ObjAttributes: attrs}
}

// Link implements vfs.FS.
func (f *FS) Link(c *vfs.Caller, ino, dir vfs.Ino, name string, replace vfs.Version) (vfs.Attr, vfs.Change, error) {
	if replace != (vfs.Version{}) {
		return vfs.Attr{}, vfs.Change{}, syscall.EOPNOTSUPP
	}
	last, file := f.known(dir).attr, f.Handle(ino)
	res, err := invoke(f, c, nfs.NFSProcedureLink, sequence{&file, f.where(dir, name)}, nfsv3.ReadLink3res)
	if err != nil {
		return vfs.Attr{}, vfs.Change{}, err
	}
	ok := res.(*nfsv3.Link3res_NFS3_OK).Resok
	attr, err := f.postOp(ok.FileAttributes)
	change, dirErr := f.change(last, ok.LinkdirWcc)
	return attr, change, errors.Join(err, dirErr)
}

// Remove implements vfs.FS.
func (f *FS) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (vfs.Change, error) {
	if only != (vfs.Version{}) {
		return vfs.Change{}, syscall.EOPNOTSUPP
	}
	// RMDIR has the arguments and the results of REMOVE.
	last, proc := f.known(dir).attr, nfs.NFSProcedureRemove
	if kind == vfs.Rmdir {
		proc = nfs.NFSProcedureRmDir
	}
	res, err := invoke(f, c, proc, f.where(dir, name), nfsv3.ReadRemove3res)
	if err != nil {
		return vfs.Change{}, err
	}
	return f.change(last, res.(*nfsv3.Remove3res_NFS3_OK).Resok.DirWcc)
}

// Rename implements vfs.FS.
func (f *FS) Rename(c *vfs.Caller, fromDir vfs.Ino, fromName string, toDir vfs.Ino, toName string) (from, to vfs.Change, err error) {
	lastFrom, lastTo := f.known(fromDir).attr, f.known(toDir).attr
	args := sequence{f.where(fromDir, fromName), f.where(toDir, toName)}
	res, err := invoke(f, c, nfs.NFSProcedureRename, args, nfsv3.ReadRename3res)
	if err != nil {
		return from, to, err
	}
	ok := res.(*nfsv3.Rename3res_NFS3_OK).Resok
	from, err = f.change(lastFrom, ok.FromdirWcc)
	to, toErr := f.change(lastTo, ok.TodirWcc)
	return from, to, errors.Join(err, toErr)
}

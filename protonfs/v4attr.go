package protonfs

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// The attributes that are supported (RFC 8881, section 5).
const (
	attrSupported       = 0
	attrType            = 1
	attrHandleExpiry    = 2
	attrChange          = 3
	attrSize            = 4
	attrLinkSupport     = 5
	attrSymlinkSupport  = 6
	attrNamedAttrs      = 7
	attrFSID            = 8
	attrUniqueHandles   = 9
	attrLeaseTime       = 10
	attrReadError       = 11
	attrCanSetTime      = 15
	attrCaseInsensitive = 16
	attrCasePreserving  = 17
	attrChownRestricted = 18
	attrHandle          = 19
	attrFileID          = 20
	attrFilesAvailable  = 21
	attrFilesFree       = 22
	attrFilesTotal      = 23
	attrHomogeneous     = 26
	attrMaxFileSize     = 27
	attrMaxLinks        = 28
	attrMaxName         = 29
	attrMaxRead         = 30
	attrMaxWrite        = 31
	attrMode            = 33
	attrNoTruncation    = 34
	attrLinks           = 35
	attrOwner           = 36
	attrGroup           = 37
	attrDevice          = 41
	attrSpaceAvailable  = 42
	attrSpaceFree       = 43
	attrSpaceTotal      = 44
	attrSpaceUsed       = 45
	attrAtime           = 47
	attrSetAtime        = 48
	attrTimeDelta       = 51
	attrCtime           = 52
	attrMtime           = 53
	attrSetMtime        = 54
	attrMountedOnFileID = 55
	attrExclusiveCreate = 75
	attrChangeType      = 79 // 4.2
	attrXattrSupport    = 82 // 4.2
)

// Sets of the attributes below 64.
const (
	writeOnlyAttrs = 1<<attrSetAtime | 1<<attrSetMtime
	settableAttrs  = 1<<attrSize | 1<<attrMode | 1<<attrOwner | 1<<attrGroup | writeOnlyAttrs
	spaceAttrs     = 1<<attrFilesAvailable | 1<<attrFilesFree | 1<<attrFilesTotal | 1<<attrSpaceAvailable | 1<<attrSpaceFree | 1<<attrSpaceTotal
	// entryAttrs are those that a listing has without reading the node.
	entryAttrs = 1<<attrType | 1<<attrFSID | 1<<attrReadError | 1<<attrHandle | 1<<attrFileID | 1<<attrMountedOnFileID
	trueAttrs  = 1<<attrLinkSupport | 1<<attrSymlinkSupport | 1<<attrUniqueHandles | 1<<attrCanSetTime | 1<<attrCasePreserving |
		1<<attrChownRestricted | 1<<attrHomogeneous | 1<<attrNoTruncation
	zeroAttrs  = 1<<attrHandleExpiry | 1<<attrNamedAttrs | 1<<attrReadError | 1<<attrCaseInsensitive
	otherAttrs = 1<<attrSupported | 1<<attrChange | 1<<attrLeaseTime | 1<<attrMaxFileSize | 1<<attrMaxLinks | 1<<attrMaxName |
		1<<attrMaxRead | 1<<attrMaxWrite | 1<<attrLinks | 1<<attrDevice | 1<<attrSpaceUsed | 1<<attrAtime | 1<<attrTimeDelta |
		1<<attrCtime | 1<<attrMtime
)

func (x *compound) supported() bitmap {
	b := bitmap{settableAttrs | spaceAttrs | entryAttrs | trueAttrs | zeroAttrs | otherAttrs, 1 << (attrExclusiveCreate - 64)}
	if x.minor >= 2 {
		b[1] |= 1<<(attrChangeType-64) | 1<<(attrXattrSupport-64)
	}
	return b
}

// query is the attributes that a client asked for.
type query struct {
	attrs bitmap
	space vfs.StatFS
}

// newQuery needs the arguments to have been checked.
func (x *compound) newQuery(asked bitmap) (q query, err error) {
	if asked[0]&writeOnlyAttrs != 0 {
		return q, syscall.EINVAL
	}
	if q.attrs = asked.and(x.supported()); asked[0]&spaceAttrs != 0 && x.current.export != nil {
		q.space, err = x.current.export.FS.StatFS(&x.caller)
	}
	return q, err
}

// putAttrs writes the fattr4 of a node in the current export.
func (x *compound) putAttrs(q *query, a *vfs.Attr) {
	q.attrs.put(&x.out)
	x.out.Uint32(0)
	start := len(x.out.Buf)
	x.putValues(q, a)
	binary.BigEndian.PutUint32(x.out.Buf[start-4:], uint32(len(x.out.Buf)-start))
}

func (x *compound) putValues(q *query, a *vfs.Attr) {
	w := &x.out
	for attr := range q.attrs.all() {
		switch attr {
		case attrType:
			w.Uint32(uint32(fileType(a.Mode)))
		case attrChange:
			w.Uint64(uint64(a.Ctime))
		case attrSize:
			w.Uint64(a.Size)
		case attrFSID:
			if x.current.export == nil {
				w.Uint64(0)
			} else {
				w.Uint64(x.current.export.Credentials.FSID)
			}
			w.Uint64(0)
		case attrHandle:
			x.putPlace(node{x.current.export, a.Ino})
		case attrFileID, attrMountedOnFileID:
			w.Uint64(uint64(a.Ino))
		case attrMode:
			w.Uint32(uint32(a.Mode.Perm()))
		case attrLinks:
			w.Uint32(a.Nlink)
		case attrOwner:
			putNumericOwner(w, a.UID)
		case attrGroup:
			putNumericOwner(w, a.GID)
		case attrDevice:
			w.Uint32(a.Device.Major)
			w.Uint32(a.Device.Minor)
		case attrSpaceUsed:
			w.Uint64(a.Used)
		case attrAtime:
			putTime(w, a.Atime)
		case attrCtime:
			putTime(w, a.Ctime)
		case attrMtime:
			putTime(w, a.Mtime)
		default:
			x.putTreeValue(attr, &q.space)
		}
	}
}

// putTreeValue writes an attribute that is the same for every node.
func (x *compound) putTreeValue(attr attribute, space *vfs.StatFS) {
	switch w := &x.out; attr {
	case attrSupported:
		x.supported().put(w)
	case attrExclusiveCreate: // The verifier is kept apart, so it takes no attribute's place.
		bitmap{settableAttrs}.put(w)
	case attrLeaseTime:
		w.Uint32(uint32(leaseTime))
	case attrFilesAvailable, attrFilesFree:
		w.Uint64(space.FreeNodes)
	case attrFilesTotal:
		w.Uint64(space.Nodes)
	case attrSpaceAvailable, attrSpaceFree:
		w.Uint64(space.FreeBytes)
	case attrSpaceTotal:
		w.Uint64(space.Bytes)
	case attrMaxFileSize:
		w.Uint64(vfs.MaxFileSize)
	case attrMaxLinks:
		w.Uint32(vfs.MaxLinks)
	case attrMaxName:
		w.Uint32(vfs.MaxName)
	case attrMaxRead, attrMaxWrite:
		w.Uint64(maxTransfer)
	case attrTimeDelta:
		putTime(w, 1)
	case attrChangeType:
		w.Uint32(0) // It only rises.
	case attrXattrSupport:
		w.Bool(true)
	default:
		w.Bool(uint64(trueAttrs)>>attr&1 != 0)
	}
}

// putNumericOwner writes an ID in decimal, which spares the client mapping a name.
func putNumericOwner(w *xdr.Writer, id uint32) {
	var digits [10]byte
	w.Opaque(strconv.AppendUint(digits[:0], uint64(id), 10))
}

func putTime(w *xdr.Writer, t vfs.Time) {
	sec, nsec := t.Unix()
	w.Uint64(uint64(sec))
	w.Uint32(nsec)
}

// putChange writes a change_info4. A client that has cached Before keeps its cache.
func (x *compound) putChange(change *vfs.Change) {
	x.out.Bool(change.After.Ino != 0)
	x.out.Uint64(uint64(change.Before.Ctime))
	x.out.Uint64(uint64(change.After.Ctime))
}

// query answers for the current node.
func (x *compound) query(asked bitmap) (query, error) {
	if err := x.argsError(); err != nil {
		return query{}, err
	}
	if err := x.describe(); err != nil {
		return query{}, err
	}
	return x.newQuery(asked)
}

func (x *compound) getAttr() error {
	q, err := x.query(readBitmap(&x.in))
	if err == nil {
		x.putAttrs(&q, &x.attr)
	}
	return err
}

func (x *compound) verify() error { return x.compare(nil, errNotSame) }

func (x *compound) nverify() error { return x.compare(errSame, nil) }

func (x *compound) compare(ifSame, ifNot error) error {
	asked, values := readBitmap(&x.in), x.in.Opaque(maxString)
	q, err := x.query(asked)
	switch {
	case err != nil:
		return err
	case q.attrs != asked:
		return errAttrUnsupported
	case asked[0]&(1<<attrReadError) != 0:
		return syscall.EINVAL
	}
	start := len(x.out.Buf)
	x.putValues(&q, &x.attr)
	same := bytes.Equal(x.out.Buf[start:], values)
	if x.out.Buf = x.out.Buf[:start]; same {
		return ifSame
	}
	return ifNot
}

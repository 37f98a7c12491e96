// Package vfs is the filesystem interface between the front ends and a
// session, with the rules that every implementation shares: permissions,
// read-only views, byte-range locks and keys.
//
// Package vfstest checks an implementation.
package vfs

// FS is a POSIX file tree, addressed by inode number.
//
// Every method is safe for concurrent use and atomic. A change that returned
// is what the next call sees, and survives the end of the process. It survives
// a power cut once Sync has returned.
//
// A name is one component, and no method follows a symlink. Names and buffers
// passed in are borrowed for the call: a front end may build a name over its
// receive buffer, so an implementation copies what it keeps. A warm GetAttr,
// Access, Lookup, ReadDir, List or Read allocates nothing.
//
// Expected failures are bare syscall.Errno values. Besides those that it
// lists, a method can return:
//
//	ErrWouldBlock  the caller set NoWait, and nothing was done
//	ESTALE         no such node, or the key was withdrawn
//	ENOTDIR        dir is not a directory
//	ENAMETOOLONG   a name is longer than MaxName
//	EINVAL         a name is empty, or holds a slash or a NUL
//	EACCES         the modes or a workspace rule forbid it
//	EROFS          the view is read-only
//	ENOSPC, EDQUOT the disk, or the session's quota, is full
//
// Any other error is unexpected. A front end logs it and answers EIO.
type FS interface {
	// GetAttr returns a node's attributes.
	GetAttr(c *Caller, ino Ino) (Attr, error)

	// SetAttr changes the fields that set names. Errors: those of Caller.Apply.
	SetAttr(c *Caller, ino Ino, set SetAttr) (Change, error)

	// Access returns what the caller may do with a node.
	Access(c *Caller, ino Ino) (Access, Attr, error)

	// Lookup finds a name, which may be "." or "..". The parent of Root is
	// Root. With ENOENT, parent still holds the directory's attributes.
	Lookup(c *Caller, dir Ino, name string) (node, parent Attr, err error)

	// ReadDir fills out with the entries whose cookie is above after, in cookie
	// order and without "." and "..". A cookie outlives its entry, and a name
	// that is replaced keeps its cookie.
	ReadDir(c *Caller, dir Ino, after Cookie, detail Detail, out []Entry) (Page, error)

	// List fills out, in byte order of their keys, with the entries whose key
	// is at least from. A directory's key is its name and a slash, and any
	// other entry's is its name. That is the order of both S3 and git.
	List(c *Caller, dir Ino, from string, detail Detail, out []Entry) (Page, error)

	// Read appends to out the n bytes at off of a regular file or of a
	// symlink's target, or fewer at the end. The caller releases out. After an
	// error out is as it was. Errors: EISDIR, EINVAL for a special file.
	Read(c *Caller, ino Ino, off uint64, n int, out *Data) (Attr, error)

	// Write stores all of data at off, or at the end if off is Append.
	// Errors: EISDIR, EINVAL for any other node that is not a regular file or
	// for more than MaxWrite bytes, EFBIG past MaxFileSize.
	Write(c *Caller, ino Ino, off uint64, data []byte) (Change, error)

	// Clone appends to dst the n bytes at off of src, or fewer at its end. The
	// files share the bytes, so the cost does not grow with n. Errors: as for
	// Write, for either file.
	Clone(c *Caller, dst, src Ino, off, n uint64) (Change, error)

	// Create makes a node of any type. Errors: EEXIST, ENOENT if dir was
	// removed, ENAMETOOLONG for a directory deeper than MaxDepth, and those of
	// Caller.NewAttr.
	Create(c *Caller, dir Ino, name string, node NewNode) (Created, error)

	// Link gives a node another name, and returns the node and the change to
	// dir. With a zero replace the name must be free (EEXIST). Otherwise it
	// must hold that version (ErrChanged), which is not a directory (EISDIR)
	// and is unlinked in the same step. Errors: EPERM for a directory, EMLINK,
	// ENOENT if dir was removed or the node lost its last name.
	Link(c *Caller, ino, dir Ino, name string, replace Version) (Attr, Change, error)

	// Remove unlinks a name, and returns the change to dir. Unless only is
	// zero, the name must hold that version (ErrChanged). Errors: ENOENT,
	// EISDIR, ENOTDIR, ENOTEMPTY, EPERM under the sticky bit, EINVAL for "."
	// and "..".
	Remove(c *Caller, dir Ino, name string, kind Removal, only Version) (Change, error)

	// Rename moves a name, replacing what is there as rename(2) does, and
	// returns the changes to both directories. Errors: ENOENT, EISDIR, ENOTDIR,
	// ENOTEMPTY, EPERM under the sticky bit, EINVAL for "." and ".." or a move
	// into itself, EXDEV between Root's tree and Private's, ENAMETOOLONG if the
	// moved directory would be deeper than MaxDepth.
	Rename(c *Caller, fromDir Ino, fromName string, toDir Ino, toName string) (from, to Change, err error)

	// Hold keeps a node usable after its last name is gone, until Release. It
	// never waits. A node with neither names nor holds stays usable, with Nlink
	// 0, for a short time, since NFSv3 has no opens. Then it is ESTALE.
	Hold(ino Ino) error

	// Release ends one Hold, or the hold that Nameless took.
	Release(ino Ino)

	// Xattrs appends a node's extended attributes to out, in order of name.
	Xattrs(c *Caller, ino Ino, out []Xattr) ([]Xattr, error)

	// SetXattr sets or removes one extended attribute. Errors: EEXIST, ENODATA,
	// ENOSPC past MaxXattrTotal, and those of Caller.MaySetXattr.
	SetXattr(c *Caller, ino Ino, x Xattr, how XattrOp) (Change, error)

	// Sync makes every change that has returned survive a power cut. With
	// NoWait it succeeds only if there is nothing to wait for.
	Sync(c *Caller) error

	// StatFS reports the space that the tree can use.
	StatFS(c *Caller) (StatFS, error)

	// Locks returns the tree's one table of byte-range locks.
	Locks() *LockTable
}

// Ino is an inode number. A number is never given to a second node.
type Ino uint64

const (
	// Root is the top of the tree.
	Root Ino = 1
	// Private is the top of a second tree, which no name under Root leads to
	// and no commit holds. Uploads in progress live there. See Caller.Private.
	Private Ino = 2
	// Foreign is the first number of the nodes that show something outside the tree. They
	// change without notice, so a client must ask again before it uses what it has cached.
	Foreign Ino = 1 << 63
)

// IsForeign reports whether the number is at least Foreign.
func (i Ino) IsForeign() bool { return i >= Foreign }

// Append is the offset that makes Write add to the end of the file.
const Append = ^uint64(0)

// The limits of a tree.
const (
	MaxName       = 255       // bytes in a name
	MaxDepth      = 2048      // directories above a directory
	MaxTarget     = 4095      // bytes in a symlink's target
	MaxLinks      = 65000     // names of one file
	MaxWrite      = 1 << 20   // bytes in one Write or in NewNode.Data
	MaxFileSize   = 1<<63 - 1 // bytes in a file
	MaxXattrName  = 255       // bytes in the name of an extended attribute
	MaxXattrValue = 64 << 10  // bytes in its value
	MaxXattrTotal = 256 << 10 // bytes in all the names and values of one node
)

// StatFS is the space of a tree, in bytes and in nodes.
type StatFS struct {
	Bytes, FreeBytes uint64
	Nodes, FreeNodes uint64
}

package proto9p

import (
	"errors"
	"syscall"

	"github.com/hugelgupf/p9/linux"

	"github.com/wsfsd/wsfsd/internal/wire"
	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	header   = 7  // size[4] type[1] tag[2]
	ioHeader = 24 // what clients take from msize to find the largest read or write
)

// request is one message while it is handled. A handler decodes all its fields
// first, and then calls use, which also refuses a message that was cut short.
//
// A handler that returns vfs.ErrWouldBlock is run again from the start, so it
// changes nothing before its last call that can wait.
type request struct {
	msg.Decoder
	*wire.Request
	conn *conn
}

// name decodes a string that lives no longer than the request.
func (r *request) name() string { return wire.Borrow(r.Text()) }

func (r *request) out() msg.Encoder { return r.Out }

// tagOf keeps 9P's tag 0 apart from the loop's "none".
func tagOf(tag uint16) wire.Tag { return wire.Tag(tag) + 1 }

// Handle implements wire.Handler.
func (c *conn) Handle(w *wire.Request) error {
	r := request{Decoder: msg.Decoder{Rest: w.Msg}, Request: w, conn: c}
	kind, tag := msg.Type(r.U8()), r.U16()
	w.Op, w.Tag = int(kind), tagOf(tag)
	w.Out = r.out().U8(uint8(kind + 1)).U16(tag)
	err := r.dispatch(kind)
	if err == nil || w.Caller.NoWait && errors.Is(err, vfs.ErrWouldBlock) {
		return err
	}
	errno, expected := msg.Errno(err)
	if !expected {
		c.log.Error("request failed", "op", opNames()[kind], "err", err)
	}
	w.Reset()
	appendError(w, errno)
	return nil
}

// Fail implements wire.Handler.
func (*conn) Fail(w *wire.Request, cause error) {
	errno, _ := msg.Errno(cause)
	appendError(w, errno)
}

func appendError(w *wire.Request, errno linux.Errno) {
	w.Out = msg.Encoder(w.Out).U8(uint8(msg.Rlerror)).U8(w.Msg[1]).U8(w.Msg[2]).U32(uint32(errno))
}

// dispatch is a switch and not a table, so that r stays on the stack.
func (r *request) dispatch(kind msg.Type) error {
	switch kind {
	case msg.Twalk:
		return r.walk()
	case msg.Tgetattr:
		return r.getattr()
	case msg.Tclunk:
		return r.clunk()
	case msg.Tread:
		return r.read()
	case msg.Twrite:
		return r.write()
	case msg.Tlopen:
		return r.lopen()
	case msg.Tlcreate:
		return r.lcreate()
	case msg.Treaddir:
		return r.readdir()
	case msg.Tsetattr:
		return r.setattr()
	case msg.Treadlink:
		return r.readlink()
	case msg.Tmkdir:
		return r.mkdir()
	case msg.Tsymlink:
		return r.symlink()
	case msg.Tmknod:
		return r.mknod()
	case msg.Tlink:
		return r.link()
	case msg.Tunlinkat:
		return r.unlinkat()
	case msg.Trenameat:
		return r.renameat()
	case msg.Trename:
		return r.rename()
	case msg.Tremove:
		return r.remove()
	case msg.Tfsync:
		return r.fsync()
	case msg.Tstatfs:
		return r.statfs()
	case msg.Txattrwalk:
		return r.xattrwalk()
	case msg.Txattrcreate:
		return r.xattrcreate()
	case msg.Tlock:
		return r.lock()
	case msg.Tgetlock:
		return r.getlock()
	case msg.Tversion:
		return r.version()
	case msg.Tattach:
		return r.attach()
	case msg.Tflush:
		return r.flush()
	case msg.Tauth:
		// The aname is the key. diod's clients take ENOENT to mean that no more is needed.
		return syscall.ENOENT
	}
	return syscall.EOPNOTSUPP
}

// opNames is indexed by msg.Type.
func opNames() []string {
	return (&[256]string{
		msg.Twalk: "walk", msg.Tgetattr: "getattr", msg.Tclunk: "clunk", msg.Tread: "read",
		msg.Twrite: "write", msg.Tlopen: "lopen", msg.Tlcreate: "lcreate", msg.Treaddir: "readdir",
		msg.Tsetattr: "setattr", msg.Treadlink: "readlink", msg.Tmkdir: "mkdir", msg.Tsymlink: "symlink",
		msg.Tmknod: "mknod", msg.Tlink: "link", msg.Tunlinkat: "unlinkat", msg.Trenameat: "renameat",
		msg.Trename: "rename", msg.Tremove: "remove", msg.Tfsync: "fsync", msg.Tstatfs: "statfs",
		msg.Txattrwalk: "xattrwalk", msg.Txattrcreate: "xattrcreate", msg.Tlock: "lock", msg.Tgetlock: "getlock",
		msg.Tversion: "version", msg.Tattach: "attach", msg.Tflush: "flush", msg.Tauth: "auth",
	})[:]
}

package protonfs

import (
	"encoding/binary"
	"errors"
	"strings"

	nfs "github.com/willscott/go-nfs"

	"github.com/wsfsd/wsfsd/internal/xdr"
	"github.com/wsfsd/wsfsd/vfs"
)

// attrsKind is how a failure describes the node of one of the call's handles.
type attrsKind uint8

const (
	postOp attrsKind = iota
	wcc
)

// v3Procedure is an NFSv3 procedure. Its body writes what follows a status of OK.
type v3Procedure struct {
	number nfs.NFSProcedure
	body   func(*call) error
	// change marks a call that must not run twice, and is answered once it is stable.
	change  bool
	failure []attrsKind
}

func v3Procedures() []procedure {
	reads := func(number nfs.NFSProcedure, body func(*call) error, failure ...attrsKind) *v3Procedure {
		return &v3Procedure{number, body, false, failure}
	}
	changes := func(number nfs.NFSProcedure, body func(*call) error, failure ...attrsKind) *v3Procedure {
		return &v3Procedure{number, body, true, failure}
	}
	table := make([]procedure, nfs.NFSProcedureCommit+1)
	table[nfs.NFSProcedureNull] = procedure{name: "null", run: (*call).null}
	for _, p := range []*v3Procedure{
		reads(nfs.NFSProcedureGetAttr, (*call).getattr),
		changes(nfs.NFSProcedureSetAttr, (*call).setattr, wcc),
		reads(nfs.NFSProcedureLookup, (*call).lookup, postOp),
		reads(nfs.NFSProcedureAccess, (*call).access, postOp),
		reads(nfs.NFSProcedureReadlink, (*call).readlink, postOp),
		reads(nfs.NFSProcedureRead, (*call).read, postOp),
		// A WRITE can run twice, and says for itself whether it must be stable.
		{number: nfs.NFSProcedureWrite, body: (*call).write, failure: []attrsKind{wcc}},
		changes(nfs.NFSProcedureCreate, (*call).create, wcc),
		changes(nfs.NFSProcedureMkDir, (*call).mkdir, wcc),
		changes(nfs.NFSProcedureSymlink, (*call).symlink, wcc),
		changes(nfs.NFSProcedureMkNod, (*call).mknod, wcc),
		changes(nfs.NFSProcedureRemove, (*call).remove, wcc),
		changes(nfs.NFSProcedureRmDir, (*call).rmdir, wcc),
		changes(nfs.NFSProcedureRename, (*call).rename, wcc, wcc),
		changes(nfs.NFSProcedureLink, (*call).link, postOp, wcc),
		reads(nfs.NFSProcedureReadDir, (*call).readdir, postOp),
		reads(nfs.NFSProcedureReadDirPlus, (*call).readdirplus, postOp),
		reads(nfs.NFSProcedureFSStat, (*call).fsstat, postOp),
		reads(nfs.NFSProcedureFSInfo, (*call).fsinfo, postOp),
		reads(nfs.NFSProcedurePathConf, (*call).pathconf, postOp),
		reads(nfs.NFSProcedureCommit, (*call).commit, wcc),
	} {
		run := p.run
		if p.change {
			run = p.runOnce
		}
		table[p.number] = procedure{name: strings.ToLower(p.number.String()), run: run, fail: p.fail}
	}
	return table
}

func (p *v3Procedure) run(c *call) error {
	start := len(c.out.Buf)
	c.out.Uint32(uint32(nfs.NFSStatusOk))
	err := p.body(c)
	if err == nil || wouldBlock(err) || errors.Is(err, errGarbage) {
		return err
	}
	c.out.Buf = c.out.Buf[:start]
	c.out.Uint32(uint32(c.status(err)))
	// Without attributes here, Linux drops what it has cached. They are not worth a wait.
	c.caller.NoWait = true
	for i, kind := range p.failure {
		if kind == wcc {
			c.out.Bool(false)
		}
		c.putCurrent(c.nodes[i])
	}
	return nil
}

// replaceStatus changes the status of a result whose body is still empty.
func (c *call) replaceStatus(status nfs.NFSStatus) {
	binary.BigEndian.PutUint32(c.out.Buf[len(c.out.Buf)-4:], uint32(status))
}

// putCurrent writes a post_op_attr, which is empty if n cannot be described.
func (c *call) putCurrent(n node) {
	if n.export != nil {
		if attr, err := n.export.FS.GetAttr(&c.caller, n.ino); err == nil {
			putPostOp(&c.out, n.export, &attr)
			return
		}
	}
	c.out.Bool(false)
}

func (p *v3Procedure) fail(w *xdr.Writer, cause error) {
	status, _ := statusOf(cause)
	if status != nfs.NFSStatusNoSPC && status != nfs.NFSStatusDQuot && status != nfs.NFSStatusStale {
		status = nfs.NFSStatusIO
	}
	w.Uint32(uint32(status))
	for _, kind := range p.failure {
		if kind == wcc {
			w.Bool(false)
		}
		w.Bool(false)
	}
}

// runOnce runs a change, or finds its result if it has run. A result is cached
// before it is stable, so a duplicate waits for a sync as the original does.
func (p *v3Procedure) runOnce(c *call) error {
	ahead := c.in
	first, err := resolve(c.server.exports, ahead.Opaque(nfs.FHSize))
	if err != nil {
		return p.run(c) // It fails, and a client with no key gets no room in the cache.
	}
	c.conn.use(first.export)
	exclusive := p.number == nfs.NFSProcedureCreate && c.isExclusiveCreate()
	id := c.server.replays.identify(c.xid, uint32(p.number), c.caller.UID, c.in.Rest(), exclusive)

	start := len(c.out.Buf)
	claim := c.server.replays.claim(&c.conn.replays, id, &c.out.Buf)
	for claim.verdict == awaitResult {
		if c.caller.NoWait {
			return vfs.ErrWouldBlock
		}
		<-claim.done
		claim = c.server.replays.claim(&c.conn.replays, id, &c.out.Buf)
	}
	switch claim.verdict {
	case dropCall:
		return errNoReply
	case runCall, runContested:
		c.contested = claim.verdict == runContested
		if err := p.runAndRecord(c, claim.replay); err != nil {
			return err
		}
	}
	if isOK(c.out.Buf[start:]) {
		c.req.AfterSync(first.export)
	}
	return nil
}

func (p *v3Procedure) runAndRecord(c *call, r *replay) error {
	var result []byte
	// Deferred, so that no duplicate waits for ever on a call that panicked.
	defer func() { c.server.replays.finish(r, result, !isOK(result)) }()
	start := len(c.out.Buf)
	err := p.run(c)
	if err == nil {
		result = c.out.Buf[start:]
	}
	return err
}

func isOK(result []byte) bool {
	return len(result) >= 4 && nfs.NFSStatus(binary.BigEndian.Uint32(result)) == nfs.NFSStatusOk
}

package protonfs

import (
	"errors"
	"math"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// The values of open_claim_type4.
const (
	claimName = iota
	claimPrevious
	claimDelegatedName
	claimFormerDelegationName
	claimHandle
	claimDelegatedHandle
	claimFormerDelegationHandle
)

// createExclusive41 is the createmode4 that has attributes beside its verifier.
const createExclusive41 = 3

// opening is an OPEN in the making.
type opening struct {
	access, deny share
	want         wish
	owner        ownerName
	claim        uint32
	name         string
	delegation   stateID

	creates bool
	spec    vfs.NewNode
	set     vfs.SetAttr
	given   bitmap // the attributes in set, and in the end those that were applied

	file vfs.Attr
	dir  vfs.Change
	made bool // by this request, or by its first try
}

func (o *opening) named() bool { return o.claim == claimName || o.claim == claimDelegatedName }

// fresh reports whether the client does not have the file open already.
func (o *opening) fresh() bool { return o.claim == claimName || o.claim == claimHandle }

func (o *opening) truncates() bool { return !o.made && o.set.Has(vfs.FieldSize) && o.set.Size == 0 }

func (x *compound) readShare() (access, deny share, want wish) {
	bits := x.in.Uint32()
	access, deny = share(bits&0xff), share(x.in.Uint32())
	if access == 0 || access > shareBoth || deny > shareBoth {
		x.refuse(syscall.EINVAL)
	}
	return access, deny, wish(bits >> 8)
}

func (x *compound) readOpening(o *opening) {
	x.in.Uint32() // Sessions have replaced the owner's sequence number,
	o.access, o.deny, o.want = x.readShare()
	x.in.Uint64() // and say who the client is.
	o.owner = x.readOwnerName()
	if o.creates = x.in.Bool(); o.creates {
		how := x.in.UpTo(createExclusive41)
		var verifier uint64
		if how >= createExclusive {
			verifier = x.in.Uint64()
		}
		mode := vfs.TypeRegular | 0o600 // until a SETATTR follows
		if how != createExclusive {
			mode = vfs.TypeRegular | 0o644
			o.set, o.given = x.readSettings()
		}
		o.spec = newNode(mode, o.set)
		o.spec.How, o.spec.Verifier = [...]vfs.CreateMode{vfs.Reuse, vfs.Fail, vfs.Verify, vfs.Verify}[how], verifier
	}
	switch o.claim = x.in.UpTo(claimFormerDelegationHandle); o.claim {
	case claimPrevious:
		x.in.Uint32() // A delegation is never given back after a restart.
	case claimDelegatedName, claimDelegatedHandle:
		o.delegation = x.readStateID()
	case claimFormerDelegationName, claimFormerDelegationHandle:
		x.refuse(errNotSupported)
	}
	if o.named() {
		o.name = x.readComponent()
	}
	if o.creates && o.claim != claimName {
		x.refuse(syscall.EINVAL)
	}
}

func (x *compound) open() error {
	var o opening
	x.readOpening(&o)
	if err := x.argsError(); err != nil {
		return err
	}
	if err := x.prepareOpen(&o); err != nil {
		return err
	}
	if err := x.findFile(&o); err != nil {
		return err
	}
	file := node{x.current.export, o.file.Ino}
	// Nothing may wait once the file is made, since a second run would find it there.
	if o.made {
		x.stable, x.changed = file.export, true
	} else if err := x.openExisting(&o, file); err != nil {
		return err
	}

	cl := x.client
	cl.mu.Lock()
	defer cl.mu.Unlock()
	id, err := cl.openLocked(file, o.owner, o.access, o.deny)
	if err != nil {
		return err
	}
	const posixLocks, preserveUnlinked = 0x4, 0x8
	x.enter(file.export, &o.file)
	x.putStateID(id)
	x.putChange(&o.dir)
	x.out.Uint32(posixLocks | preserveUnlinked)
	o.given.put(&x.out)
	x.delegateLocked(&o)
	return nil
}

// prepareOpen does what does not depend on the file.
func (x *compound) prepareOpen(o *opening) error {
	export := x.current.export
	switch {
	case o.access&shareWrite != 0 && vfs.IsReadOnly(export.FS), o.deny != 0 && vfs.IsReadOnly(export.FS):
		return syscall.EROFS
	case o.claim == claimPrevious:
		// An open that denies nothing can have taken nothing from anyone, so it needs no grace.
		if o.deny != 0 && !x.server.grace.awaits(x.client.id.lineage(), export) {
			return errNoGrace
		}
	case x.server.grace.covers(export, recordShares):
		return errGrace
	}
	if o.deny != 0 {
		return x.record(recordLocks | recordShares)
	}
	if o.delegable() && x.client.back.ready() {
		return x.record(recordLocks)
	}
	return nil
}

// findFile finds or makes the file.
func (x *compound) findFile(o *opening) (err error) {
	switch {
	case o.creates:
		x.contended = true
		err = x.createFile(o)
	case o.named():
		err = x.lookUpFile(o)
	default:
		o.file, err = x.current.export.FS.GetAttr(&x.caller, x.current.ino)
	}
	switch {
	case err != nil:
		return x.directoryError(err)
	case o.file.Mode.IsDir():
		return syscall.EISDIR
	case !o.file.Mode.IsRegular():
		return errSymlink // which makes Linux look the name up, as it must for a FIFO too
	case o.claim == claimHandle && o.file.Nlink == 0 && !x.server.shares.removedBy(x.current.node, x.client):
		// Linux opens a name that it has cached by its handle, and looks it up again only if that fails.
		return errStale
	}
	return nil
}

func (x *compound) lookUpFile(o *opening) (err error) {
	o.file, o.dir.Before, err = x.current.export.FS.Lookup(&x.caller, x.current.ino, o.name)
	o.dir.After = o.dir.Before
	return err
}

func (x *compound) createFile(o *opening) error {
	made, err := x.current.export.FS.Create(&x.caller, x.current.ino, o.name, o.spec)
	if o.spec.How == vfs.Reuse && errors.Is(err, syscall.EEXIST) {
		return errSymlink
	}
	if o.spec.How == vfs.Reuse && errors.Is(err, syscall.EROFS) && o.access == shareRead {
		// flock(1) opens so, and open(2) allows it if the file is there.
		if err = x.lookUpFile(o); errors.Is(err, syscall.ENOENT) {
			return syscall.EROFS
		}
		return err
	}
	if err != nil {
		return err
	}
	o.file, o.dir, o.made = made.Node, made.Dir, !made.Existed || o.spec.How == vfs.Verify
	if made.Existed && o.spec.How == vfs.Verify {
		// Clones can send the same verifier. Only a restart loses the reply to the winner.
		own, others := x.server.shares.find(node{x.current.export, o.file.Ino}, x.client, o.owner)
		if own == nil && (others || o.file.Ctime >= x.server.started) {
			return syscall.EEXIST
		}
	}
	return nil
}

// openExisting checks the open of a file that was there, and clears the way for it.
func (x *compound) openExisting(o *opening, file node) error {
	if err := x.mayOpen(o, file); err != nil {
		return err
	}
	if own, _ := x.server.shares.find(file, x.client, o.owner); x.server.shares.conflicts(file, own, o.access, o.deny) {
		return errShareDenied
	}
	if o.fresh() && (o.access&shareWrite != 0 || o.deny&shareRead != 0) {
		x.contended = true
		if err := file.export.FS.Locks().Leases.Recall(&x.caller, file.ino); err != nil {
			return err
		}
	}
	if o.given = (bitmap{}); o.truncates() {
		change, err := file.export.FS.SetAttr(&x.caller, file.ino, vfs.SetAttr{Fields: vfs.FieldSize})
		if err != nil {
			return err
		}
		o.file, o.given, x.stable = change.After, bitmapOf(attrSize), file.export
	}
	return nil
}

func (x *compound) mayOpen(o *opening, file node) error {
	writes := o.access&shareWrite != 0 || o.truncates()
	switch o.claim {
	case claimPrevious: // The modes may have changed since, so this checks what it would for I/O.
		if writes {
			return x.caller.MayWriteData(&o.file)
		}
		return x.caller.MayReadData(&o.file)
	case claimDelegatedName, claimDelegatedHandle:
		x.client.mu.Lock()
		defer x.client.mu.Unlock()
		if _, err := findOnLocked[*delegation](x.client, o.delegation, file); err != nil || !writes {
			return err
		}
	}
	// A program is read in order to run it. The client tells the two apart, by ACCESS.
	may := x.caller.Access(&o.file)
	if writes && o.file.Ino.IsForeign() { // Its mode does not say whether it can be written.
		var err error
		if may, _, err = file.export.FS.Access(&x.caller, o.file.Ino); err != nil {
			return err
		}
	}
	if writes && may&vfs.MayWrite == 0 || o.access&shareRead != 0 && may&(vfs.MayRead|vfs.MayExec) == 0 {
		return syscall.EACCES
	}
	return nil
}

// withOpen runs do on an open of the current file, under the client's lock.
func (x *compound) withOpen(id stateID, do func(*open) error) error {
	if err := x.argsError(); err != nil {
		return err
	}
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	o, err := findOnLocked[*open](x.client, id, x.current.node)
	if err != nil {
		return err
	}
	return do(o)
}

func (x *compound) close() error {
	x.in.Uint32() // the owner's sequence number
	return x.withOpen(x.readStateID(), func(o *open) error {
		x.client.dropLocked(o)
		x.putStateID(stateID{seq: math.MaxUint32}) // RFC 8881, section 8.2.3: one that is invalid
		return nil
	})
}

func (x *compound) openDowngrade() error {
	id := x.readStateID()
	x.in.Uint32() // the owner's sequence number
	access, deny, _ := x.readShare()
	return x.withOpen(id, func(o *open) error {
		if access&^o.access != 0 || deny&^o.deny != 0 {
			return syscall.EINVAL
		}
		x.server.shares.set(o, access, deny) // Less than it had is always free.
		o.id.advance()
		x.putStateID(o.id)
		return nil
	})
}

package protonfs

import (
	"errors"

	"github.com/wsfsd/wsfsd/vfs"
)

// maxDelegations is the most of one client. Linux keeps 5,000, besides those of open files.
const maxDelegations = 1 << 14

// wish is the delegation that an OPEN asks for.
type wish uint8

const (
	wishUnsaid wish = 0
	wishNone   wish = 4 // and any above it
)

// delegation is a read delegation: a vfs.Lease that a client holds.
type delegation struct {
	state
	lease   *vfs.Lease
	revoked bool // and kept until the client has heard so
	settled bool // it needs no more recalling. backChannel.mu guards it.
}

func (o *opening) delegable() bool {
	return o.fresh() && !o.creates && o.access == shareRead && o.deny == 0 && o.want < wishNone
}

// delegateLocked writes the end of an OPEN's result.
func (x *compound) delegateLocked(o *opening) {
	const none, read, noneBecause = 0, 1, 3
	const notWanted, contention = 0, 1
	var d *delegation
	if o.delegable() {
		d = x.client.grantLocked(x.current.node, o.file.Version(), &x.caller)
	}
	switch {
	case d != nil:
		x.out.Uint32(read)
		d.id.put(&x.out)
		x.out.Bool(false) // not recalled yet
		// An empty entry of an ACL: the client asks ACCESS for each user.
		clear(x.out.Extend(4 * 4))
	case o.want == wishUnsaid:
		x.out.Uint32(none)
	case o.want >= wishNone:
		x.out.Uint64(noneBecause<<32 | notWanted)
	default:
		x.out.Uint64(noneBecause<<32 | contention)
		x.out.Bool(false) // and none will be offered later
	}
}

// grantLocked returns nil if the file cannot be delegated as it was found.
func (cl *client) grantLocked(n node, found vfs.Version, c *vfs.Caller) *delegation {
	server, table := cl.server, n.export.FS.Locks()
	if cl.delegations[n] != nil || len(cl.delegations) >= maxDelegations || cl.revoked > 0 || !cl.back.ready() ||
		cl.tenancyLocked(n.export).recorded == 0 || server.grace.covers(n.export, recordLocks) {
		return nil
	}
	s, err := cl.newStateLocked(n)
	if err != nil {
		return nil
	}
	d := &delegation{state: s}
	if d.lease = table.Leases.Grant(n.ino, func() { cl.back.recall(d) }); d.lease == nil {
		return nil
	}
	// These come after the grant, so that a writer either shows here or recalls it.
	_, locked := table.Test(n.ino, vfs.Lock{Kind: vfs.ReadLock, Last: vfs.ToEnd})
	now, err := n.export.FS.GetAttr(c, n.ino)
	if err != nil || now.Version() != found || now.Nlink == 0 || locked || server.shares.conflicts(n, nil, shareRead, shareWrite) {
		d.lease.Return()
		cl.back.settle(d)
		return nil
	}
	cl.keepLocked(d)
	cl.delegations[n] = d
	return d
}

// spareOwnDelegation keeps the client's change of n from recalling its delegation of n.
func (x *compound) spareOwnDelegation(n node) {
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	if d := x.client.delegations[n]; d != nil {
		x.caller.Lease = d.lease
	}
}

func (x *compound) delegReturn() error {
	id := x.readStateID()
	if err := x.argsError(); err != nil {
		return err
	}
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	d, err := findOnLocked[*delegation](x.client, id, x.current.node)
	if err == nil || errors.Is(err, errRevoked) {
		x.client.dropLocked(d)
	}
	return err
}

func (cl *client) endDelegationLocked(d *delegation) {
	d.lease.Return()
	cl.back.settle(d)
	delete(cl.delegations, d.node)
	if d.revoked {
		cl.revoked--
	}
}

// checkRecallsLocked finds out whether a recall has run out of time. A client
// that let one do so loses all its delegations, or each would cost a writer the same wait.
func (cl *client) checkRecallsLocked() {
	for d := cl.back.oldest(); d != nil && d.lease.Revoked(); d = cl.back.oldest() {
		if cl.withdrawn(d.export) {
			cl.dropLocked(d) // through no fault of the client's
		} else {
			cl.revokeAllLocked()
		}
	}
}

func (cl *client) revokeAllLocked() {
	if cl.revoked == len(cl.delegations) {
		return
	}
	for _, d := range cl.delegations {
		d.revoked = true
		d.lease.Return()
		cl.back.settle(d)
	}
	cl.revoked, cl.revokedFor = len(cl.delegations), 0
}

// ageRevokedLocked frees the revoked delegations that a client has been told of
// and still leaves alone, as it does with one whose grant it never received.
func (cl *client) ageRevokedLocked() {
	const patience ticks = 10
	if cl.revoked == 0 || cl.silent > 0 {
		return
	}
	if cl.revokedFor++; cl.revokedFor > patience {
		for _, d := range cl.delegations {
			cl.dropLocked(d)
		}
	}
}

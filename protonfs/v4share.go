package protonfs

import (
	"slices"
	"sync"

	"github.com/wsfsd/wsfsd/vfs"
)

// share is what an open does, or denies to other opens.
type share uint32

const (
	shareRead share = 1 << iota
	shareWrite
	shareBoth = shareRead | shareWrite
)

// open is all the opens of one file by one owner. It holds the node.
type open struct {
	state
	client *client
	owner  ownerName
	// Changing these takes both client.mu and shareTable.mu.
	access, deny share
	lockers      []*locker
	removed      bool // the client itself removed a name of the file. shareTable.mu guards it.
}

// sharedFile names a file whichever key it was opened with.
type sharedFile struct {
	tree *vfs.LockTable
	ino  vfs.Ino
}

func (n node) shared() sharedFile { return sharedFile{n.export.FS.Locks(), n.ino} }

// shareTable is the opens of all NFSv4 clients, by file.
type shareTable struct {
	mu    sync.Mutex
	files map[sharedFile][]*open
}

// find returns an owner's open of n, or nil, and whether anyone else has n open.
func (t *shareTable) find(n node, cl *client, owner ownerName) (own *open, others bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range t.files[n.shared()] {
		if o.client == cl && o.owner == owner && o.export == n.export {
			own = o
		} else {
			others = true
		}
	}
	return own, others
}

// noteRemoval records that a client has removed a name of n.
func (t *shareTable) noteRemoval(n node, cl *client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range t.files[n.shared()] {
		o.removed = o.removed || o.client == cl
	}
}

// removedBy reports whether a client has removed n while it had it open, as it
// still has. It can then ask for n only on purpose, as through /proc/self/fd.
func (t *shareTable) removedBy(n node, cl *client) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.files[n.shared()], func(o *open) bool { return o.removed && o.client == cl })
}

// conflicts reports whether an open besides own stands in the way of that access and denial.
func (t *shareTable) conflicts(n node, own *open, access, deny share) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.conflictsLocked(n, own, access, deny)
}

func (t *shareTable) conflictsLocked(n node, own *open, access, deny share) bool {
	return slices.ContainsFunc(t.files[n.shared()], func(o *open) bool {
		return o != own && (o.deny&access != 0 || o.access&deny != 0)
	})
}

// set gives o, which may be new, that access and denial, and reports whether they were free.
func (t *shareTable) set(o *open, access, deny share) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conflictsLocked(o.node, o, access, deny) {
		return false
	}
	if file := o.shared(); o.access == 0 {
		t.files[file] = append(t.files[file], o)
	}
	o.access, o.deny = access, deny
	return true
}

func (t *shareTable) remove(o *open) {
	t.mu.Lock()
	defer t.mu.Unlock()
	file := o.shared()
	if rest := slices.DeleteFunc(t.files[file], func(other *open) bool { return other == o }); len(rest) > 0 {
		t.files[file] = rest
	} else {
		delete(t.files, file)
	}
}

// openLocked makes an owner's open of n, or adds to it.
func (cl *client) openLocked(n node, owner ownerName, access, deny share) (stateID, error) {
	shares := &cl.server.shares
	if o, _ := shares.find(n, cl, owner); o != nil {
		if !shares.set(o, o.access|access, o.deny|deny) {
			return stateID{}, errShareDenied
		}
		o.id.advance()
		return o.id, nil
	}
	s, err := cl.newStateLocked(n)
	if err != nil {
		return stateID{}, err
	}
	if err := n.export.FS.Hold(n.ino); err != nil {
		return stateID{}, err
	}
	o := &open{state: s, client: cl, owner: owner}
	if !shares.set(o, access, deny) {
		n.export.FS.Release(n.ino)
		return stateID{}, errShareDenied
	}
	cl.keepLocked(o)
	return o.id, nil
}

func (cl *client) closeLocked(o *open) {
	for len(o.lockers) > 0 {
		cl.dropLocked(o.lockers[len(o.lockers)-1])
	}
	cl.server.shares.remove(o)
	o.export.FS.Release(o.ino)
}

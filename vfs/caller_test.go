package vfs_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

func user(uid uint32, groups ...uint32) *vfs.Caller {
	return &vfs.Caller{Owner: vfs.Owner{UID: uid, GID: uid}, Groups: groups}
}

// The callers, as they stand to the node from owned.
func root() *vfs.Caller     { return user(0) }
func owner() *vfs.Caller    { return user(1) }
func member() *vfs.Caller   { return user(2, 10) }
func stranger() *vfs.Caller { return user(3) }
func trusted() *vfs.Caller  { return &vfs.Caller{Owner: stranger().Owner, Trusted: true} }

func owned(mode vfs.Mode) *vfs.Attr {
	if mode.Type() == 0 {
		mode |= vfs.TypeRegular
	}
	return &vfs.Attr{Mode: mode, Nlink: 1, Owner: vfs.Owner{UID: 1, GID: 10}, Atime: 1, Mtime: 1, Ctime: 1}
}

func TestAccessUsesOneClassOfBits(t *testing.T) {
	const all = vfs.MayRead | vfs.MayWrite | vfs.MayExec
	equal(t, owner().Access(owned(0o167)), vfs.MayExec)
	equal(t, member().Access(owned(0o727)), vfs.MayWrite)
	equal(t, user(10).Access(owned(0o727)), vfs.MayWrite)
	equal(t, stranger().Access(owned(0o774)), vfs.MayRead)
	for _, c := range []*vfs.Caller{root(), trusted()} {
		equal(t, c.Access(owned(0)), vfs.MayRead|vfs.MayWrite)
		equal(t, c.Access(owned(0o010)), all)
		equal(t, c.Access(owned(vfs.TypeDir)), all)
	}
}

func TestContentIsOpenToItsOwner(t *testing.T) {
	is(t, owner().MayReadData(owned(0)), nil)
	is(t, owner().MayWriteData(owned(0)), nil)
	is(t, stranger().MayReadData(owned(0o001)), nil)
	is(t, stranger().MayReadData(owned(0o772)), syscall.EACCES)
	is(t, stranger().MayWriteData(owned(0o775)), syscall.EACCES)
}

func TestNamesNeedWriteAndSearch(t *testing.T) {
	for _, perm := range []vfs.Mode{0o775, 0o776} {
		is(t, stranger().MayAdd(owned(vfs.TypeDir|perm)), syscall.EACCES)
		is(t, stranger().MayRemove(owned(vfs.TypeDir|perm), owned(0o777)), syscall.EACCES)
	}
	sticky, members := owned(vfs.TypeDir|0o1777), &vfs.Attr{Owner: member().Owner}
	is(t, stranger().MayRemove(sticky, members), syscall.EPERM)
	for _, c := range []*vfs.Caller{root(), trusted(), owner(), member()} {
		is(t, c.MayRemove(sticky, members), nil)
	}
}

func TestOnlyItsOwnerSetsXattrsOnAStickyDirectory(t *testing.T) {
	x := vfs.Xattr{Name: "user.a"}
	is(t, stranger().MaySetXattr(owned(vfs.TypeDir|0o777), x), nil)
	is(t, stranger().MaySetXattr(owned(vfs.TypeDir|0o1777), x), syscall.EPERM)
	is(t, owner().MaySetXattr(owned(vfs.TypeDir|0o1777), x), nil)
}

func TestApply(t *testing.T) {
	mode := func(m vfs.Mode) vfs.SetAttr { return vfs.SetAttr{Fields: vfs.FieldMode, Mode: m} }
	uid := func(id uint32) vfs.SetAttr { return vfs.SetAttr{Fields: vfs.FieldUID, Owner: vfs.Owner{UID: id}} }
	gid := func(id uint32) vfs.SetAttr { return vfs.SetAttr{Fields: vfs.FieldGID, Owner: vfs.Owner{GID: id}} }
	truncate, touch := vfs.SetAttr{Fields: vfs.FieldSize}, vfs.SetAttr{Fields: vfs.FieldAtimeNow | vfs.FieldMtimeNow}
	for name, test := range map[string]struct {
		caller        *vfs.Caller
		set           vfs.SetAttr
		before, after vfs.Mode
		err           error
	}{
		"only the owner sets the mode":      {caller: member(), set: mode(0), before: 0o777, err: syscall.EPERM},
		"setgid needs the group":            {caller: owner(), set: mode(0o6755), after: 0o4755},
		"a member may set setgid":           {caller: user(1, 10), set: mode(0o6755), after: 0o6755},
		"a symlink has no mode":             {caller: root(), set: mode(0), before: vfs.TypeSymlink | 0o777, after: 0o777},
		"a file cannot be given away":       {caller: owner(), set: uid(2), err: syscall.EPERM},
		"nor to another's group":            {caller: owner(), set: gid(11), err: syscall.EPERM},
		"but to one's own":                  {caller: user(1, 11), set: gid(11)},
		"and the same group is no change":   {caller: owner(), set: gid(10)},
		"chown drops set-id":                {caller: root(), set: uid(2), before: 0o6755, after: 0o755},
		"but not setgid without execute":    {caller: root(), set: uid(2), before: 0o6745, after: 0o2745},
		"nor a directory's":                 {caller: root(), set: uid(2), before: vfs.TypeDir | 0o6755, after: 0o6755},
		"unless a plain user does it":       {caller: owner(), set: gid(10), before: vfs.TypeDir | 0o6755, after: 0o755},
		"truncation drops set-id":           {caller: trusted(), set: truncate, before: 0o6755, after: 0o755},
		"but not root's":                    {caller: root(), set: truncate, before: 0o6755, after: 0o6755},
		"truncation needs write":            {caller: stranger(), set: truncate, before: 0o775, err: syscall.EACCES},
		"a writer may touch":                {caller: member(), set: touch, before: 0o020, after: 0o020},
		"a reader may not":                  {caller: member(), set: touch, before: 0o040, err: syscall.EACCES},
		"only the owner picks a time":       {caller: member(), set: vfs.SetAttr{Fields: vfs.FieldMtime}, before: 0o777, err: syscall.EPERM},
		"only the owner vouches for digest": {caller: member(), set: vfs.SetAttr{Fields: vfs.FieldDigest}, before: 0o777, err: syscall.EPERM},
		"the guard comes first":             {caller: stranger(), set: vfs.SetAttr{Fields: vfs.FieldMode, IfCtime: 2}, err: vfs.ErrChanged},
	} {
		t.Run(name, func(t *testing.T) {
			attr := owned(test.before)
			is(t, test.caller.Apply(attr, &test.set, 5), test.err)
			if test.err != nil {
				equal(t, *attr, *owned(test.before))
				return
			}
			equal(t, attr.Mode.Perm(), test.after)
			equal(t, attr.Ctime, 5)
		})
	}
}

func TestNewAttrRefuses(t *testing.T) {
	big := vfs.Xattr{Name: "user.a", Value: strings.Repeat("v", vfs.MaxXattrValue)}
	xattrs := func(mode vfs.Mode, x ...vfs.Xattr) vfs.NewNode { return vfs.NewNode{Mode: mode | 0o644, Xattrs: x} }
	for _, test := range []struct {
		node vfs.NewNode
		want error
	}{
		{vfs.NewNode{Mode: 0o644}, syscall.EINVAL},
		{vfs.NewNode{Mode: vfs.TypeDir, How: vfs.Reuse}, syscall.EINVAL},
		{vfs.NewNode{Mode: vfs.TypeFIFO, Data: []byte("x")}, syscall.EINVAL},
		{vfs.NewNode{Mode: vfs.TypeSymlink, Data: []byte("a\x00")}, syscall.EINVAL},
		{vfs.NewNode{Mode: vfs.TypeChar}, syscall.EPERM},
		{xattrs(vfs.TypeFIFO, big), syscall.EPERM},
		{xattrs(vfs.TypeRegular, vfs.Xattr{Name: "trusted.a"}), syscall.EPERM},
		{xattrs(vfs.TypeRegular, vfs.Xattr{Name: "user."}), syscall.EINVAL},
		{xattrs(vfs.TypeRegular, vfs.Xattr{Name: "system.posix_acl_access"}), syscall.EOPNOTSUPP},
		{xattrs(vfs.TypeRegular, vfs.Xattr{Name: "user." + strings.Repeat("n", vfs.MaxXattrName)}), syscall.ERANGE},
		{xattrs(vfs.TypeRegular, big, big, big, big), syscall.ENOSPC},
	} {
		_, err := owner().NewAttr(owned(vfs.TypeDir|0o755), &test.node, 5)
		is(t, err, test.want)
	}
}

func TestNewFileInASetgidDirectoryIsSetgidOnlyForAMember(t *testing.T) {
	for c, want := range map[*vfs.Caller]vfs.Mode{member(): 0o2755, stranger(): 0o755} {
		attr, err := c.NewAttr(owned(vfs.TypeDir|0o2777), &vfs.NewNode{Mode: vfs.TypeRegular | 0o2755}, 5)
		is(t, err, nil)
		equal(t, attr.GID, 10)
		equal(t, attr.Mode.Perm(), want)
	}
}

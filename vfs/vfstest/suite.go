package vfstest

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// Run checks an implementation against the contract of vfs.FS, sentence by
// sentence. Each check gets its own empty tree from open, with no quota to speak
// of. Run leaves out what needs a crash, and the sentences on cost.
func Run(t *testing.T, open func(t *testing.T) vfs.FS) {
	for _, check := range []func(*fixture){
		lookupFindsDotsAndReportsTheParent, badNamesAreRefused, unknownNumbersAreStale, filesAreNotDirectories,
		createMakesEveryType, createIsAllOrNothing, createReusesAFile, createVerifiesARepeat,
		namelessThenLinkIsAnAtomicPut, linksShareANode, linksAreLimited, removeTellsKindsApart,
		renameReplacesAtomically, renameRefusesWhatPOSIXDoes, privateIsApart, privateIsStaleToOthers,
		depthIsLimited, removedDirectoriesStayEmpty, holdsKeepANode, modesAreChecked, setgidDirectoriesPassOnTheirGroup,
		readsEndAtTheEnd, contentNeedsARegularFile, writesAreLimited, holesReadAsZeros, lentBytesNeverChange,
		cloneAppendsAndStaysApart, digestsFollowContent, setAttrChangesOnlyItsFields, xattrsAreKeptInOrder, xattrsAreLimited,
		cookiesOutliveEntries, listingSurvivesChurn, listIsInGitOrder,
		readOnlyRefusesEveryMutation, warmCallsAllocateNothing, spaceAndLocksAreReported,
		func(f *fixture) { Compare(f, Target{FS: f.fs, Steps: 1000}) },
	} {
		name := runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()
		name = strings.Replace(name[strings.LastIndexByte(name, '.')+1:], "func1", "agreesWithTheModel", 1)
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, fs: open(t), c: &vfs.Caller{Private: true}}
			f.set(vfs.Root, vfs.SetAttr{Fields: vfs.FieldMode, Mode: 0o777})
			check(f)
		})
	}
}

// fixture is a tree under test and a caller, who is root at first. Its helpers
// end the test if they fail, but for those that return an error.
type fixture struct {
	*testing.T
	fs vfs.FS
	c  *vfs.Caller
}

func (f *fixture) as(uid uint32, groups ...uint32) *fixture {
	return &fixture{f.T, f.fs, &vfs.Caller{Owner: vfs.Owner{UID: uid, GID: uid}, Groups: groups}}
}

func (f *fixture) is(got, want error) {
	f.Helper()
	if got != want { //nolint:errorlint // expected failures are bare
		f.Fatalf("got %v, want %v", got, want)
	}
}

func (f *fixture) ok(err error) {
	f.Helper()
	f.is(err, nil)
}

func equal[T comparable](f *fixture, got, want T) {
	f.Helper()
	if got != want {
		f.Fatalf("got %+v, want %+v", got, want)
	}
}

func errOf[A any](_ A, err error) error          { return err }
func errOf2[A, B any](_ A, _ B, err error) error { return err }

func (f *fixture) create(dir vfs.Ino, name string, spec vfs.NewNode) vfs.Attr {
	f.Helper()
	made, err := f.fs.Create(f.c, dir, name, spec)
	f.ok(err)
	return made.Node
}

func regular(content string) vfs.NewNode {
	return vfs.NewNode{Mode: vfs.TypeRegular | 0o644, Data: []byte(content)}
}

func (f *fixture) file(dir vfs.Ino, name, content string) vfs.Ino {
	f.Helper()
	return f.create(dir, name, regular(content)).Ino
}

func (f *fixture) mkdir(dir vfs.Ino, name string, perm vfs.Mode) vfs.Ino {
	f.Helper()
	return f.create(dir, name, vfs.NewNode{Mode: vfs.TypeDir | perm}).Ino
}

func (f *fixture) attr(ino vfs.Ino) vfs.Attr {
	f.Helper()
	attr, err := f.fs.GetAttr(f.c, ino)
	f.ok(err)
	return attr
}

func (f *fixture) lookup(dir vfs.Ino, name string) vfs.Ino {
	f.Helper()
	attr, _, err := f.fs.Lookup(f.c, dir, name)
	f.ok(err)
	return attr.Ino
}

func (f *fixture) set(ino vfs.Ino, set vfs.SetAttr) vfs.Attr {
	f.Helper()
	change, err := f.fs.SetAttr(f.c, ino, set)
	f.ok(err)
	return change.After
}

func (f *fixture) truncate(ino vfs.Ino, size uint64) vfs.Attr {
	f.Helper()
	return f.set(ino, vfs.SetAttr{Fields: vfs.FieldSize, Size: size})
}

func (f *fixture) write(ino vfs.Ino, off uint64, data string) vfs.Attr {
	f.Helper()
	change, err := f.fs.Write(f.c, ino, off, []byte(data))
	f.ok(err)
	return change.After
}

func (f *fixture) read(ino vfs.Ino, off uint64, count int) string {
	f.Helper()
	data, _, err := readBytes(f.fs, f.c, ino, off, count)
	f.ok(err)
	return string(data)
}

func (f *fixture) content(ino vfs.Ino) string {
	f.Helper()
	return f.read(ino, 0, 2*vfs.MaxWrite)
}

func (f *fixture) link(ino, dir vfs.Ino, name string) error {
	return errOf2(f.fs.Link(f.c, ino, dir, name, vfs.Version{}))
}

func (f *fixture) unlink(dir vfs.Ino, name string) error {
	return errOf(f.fs.Remove(f.c, dir, name, vfs.Unlink, vfs.Version{}))
}

func (f *fixture) rmdir(dir vfs.Ino, name string) error {
	return errOf(f.fs.Remove(f.c, dir, name, vfs.Rmdir, vfs.Version{}))
}

func (f *fixture) rename(fromDir vfs.Ino, from string, toDir vfs.Ino, to string) error {
	return errOf2(f.fs.Rename(f.c, fromDir, from, toDir, to))
}

func (f *fixture) readDir(dir vfs.Ino, after vfs.Cookie, room int) ([]vfs.Entry, vfs.Page) {
	f.Helper()
	out := make([]vfs.Entry, room)
	page, err := f.fs.ReadDir(f.c, dir, after, vfs.WithAttrs, out)
	f.ok(err)
	return out[:page.Len], page
}

// list returns the names from a key on, joined by spaces.
func (f *fixture) list(dir vfs.Ino, from string) string {
	f.Helper()
	out := make([]vfs.Entry, 100)
	page, err := f.fs.List(f.c, dir, from, vfs.NamesOnly, out)
	f.ok(err)
	return strings.Join(names(out[:page.Len]), " ")
}

package proto9p_test

import (
	"syscall"
	"testing"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

const openLargeFile = 0o100000

// attachAsLinux returns a client that has looked up an inode as Linux does.
func (b *bed) attachAsLinux() *guest {
	g := b.attach(b.rw)
	b.ok(g.Do(msg.Tgetattr, g.Body().Fid(g.root).U64(msg.AttrNewInode)))
	return g
}

func (g *guest) lopen(id msg.Fid, flags p9.OpenFlags) error {
	return g.Do(msg.Tlopen, g.Body().Fid(id).U32(uint32(flags)))
}

func (g *guest) lcreate(name string, mode vfs.Mode) (msg.Fid, vfs.Ino) {
	id := g.walk()
	r, err := g.Call(msg.Tlcreate, g.Body().Fid(id).Text(name).U32(uint32(p9.ReadWrite|openLargeFile)).U32(uint32(mode)).U32(0))
	g.b.ok(err)
	return id, vfs.Ino(r.QID().Path)
}

// openToAppend opens as Linux 6.12 does for O_WRONLY|O_APPEND.
func (g *guest) openToAppend(name string) msg.Fid {
	id := g.walk(name)
	g.b.is("the first try", g.lopen(id, p9.ReadWrite), syscall.ESTALE)
	g.b.ok(g.lopen(id, p9.WriteOnly|msg.OpenAppend))
	return id
}

func (g *guest) statHasSize(id msg.Fid) bool {
	const all = 0x3fff
	r, err := g.Call(msg.Tgetattr, g.Body().Fid(id).U64(all))
	g.b.ok(err)
	return r.U64()&msg.AttrSize != 0
}

func TestProbingFindsAHiddenAppendFlag(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	ino, g := b.put(vfs.Root, "f", vfs.TypeRegular, ""), b.attachAsLinux()
	first, second := g.openToAppend("f"), g.openToAppend("f")
	b.ok(g.write(first, 0, "a"))
	b.ok(g.write(second, 0, "b"))
	b.ok(g.Clunk(first))
	b.ok(g.write(g.openToAppend("f"), 1, "c"))
	equal(t, "content", b.content(ino), "abc")
}

func TestRetryOfAProbedOpenSucceeds(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	ino, g := b.put(vfs.Root, "f", vfs.TypeRegular, "abc"), b.attachAsLinux()
	id := g.walk("f")
	b.is("the first try", g.lopen(id, p9.ReadWrite), syscall.ESTALE)
	b.ok(g.Clunk(id))
	overtaker, retry := g.open(p9.ReadWrite, "f"), g.open(p9.ReadWrite, "f")
	b.ok(g.write(overtaker, 0, "A"))
	b.ok(g.write(retry, 1, "B"))
	equal(t, "content", b.content(ino), "ABc")

	b.ok(last(b.fs.Remove(&vfs.Caller{}, vfs.Root, "f", vfs.Unlink, vfs.Version{})))
	b.put(vfs.Root, "f", vfs.TypeRegular, "")
	b.ok(g.lopen(g.walk("f"), p9.ReadWrite))
}

func TestOnlyKernelsThatHideAppendAreProbed(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	b.put(vfs.Root, "f", vfs.TypeRegular, "")
	other, opener, creator := b.attach(b.rw), b.attachAsLinux(), b.attachAsLinux()
	opener.open(p9.ReadWrite|openLargeFile, "f")
	creator.lcreate("g", vfs.TypeRegular|0o644)
	for _, g := range []*guest{other, opener, creator} {
		b.ok(g.lopen(g.walk("f"), p9.ReadWrite))
	}
}

func TestCreatorAppendsOnceAnAppenderJoins(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	g := b.attachAsLinux()
	creator, ino := g.lcreate("f", 0o644)
	b.ok(g.write(creator, 0, "ab"))
	equal(t, "a size, for the only writer", g.statHasSize(g.walk("f")), false)
	b.ok(last(b.fs.Write(&vfs.Caller{}, ino, vfs.Append, []byte("c"))))
	equal(t, "a size, after an outside change", g.statHasSize(creator), true)

	b.ok(g.write(g.openToAppend("f"), 3, "d"))
	b.ok(g.write(creator, 3, "e"))
	equal(t, "after a race", b.content(ino), "abcde")
	b.ok(g.write(creator, 0, "A"))
	b.ok(g.write(creator, 3, "D"))
	equal(t, "once it has gone back, it is no appender", b.content(ino), "AbcDe")

	reader, ino := g.lcreate("g", 0o644)
	b.ok(g.write(g.openToAppend("g"), 0, "abc"))
	b.ok(g.Do(msg.Tread, g.Body().Fid(reader).U64(0).U32(3)))
	b.ok(g.write(reader, 1, "B"))
	equal(t, "nor once it has read", b.content(ino), "aBc")
}

func TestCreatorKeepsTheAppendsOfAnotherGuest(t *testing.T) {
	b := serve(t, vfstest.NewModel())
	logger, other := b.attachAsLinux(), b.attachAsLinux()
	creator, ino := logger.lcreate("log", 0o644)
	b.ok(logger.write(creator, 0, "a"))
	appender := other.openToAppend("log")
	b.ok(other.write(appender, 1, "b"))
	b.ok(other.Clunk(appender))
	b.ok(logger.write(creator, 1, "c"))
	equal(t, "content", b.content(ino), "abc")
}

package posixtest

import (
	"bytes"
	"math/rand/v2"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const createFlags = os.O_CREATE | os.O_RDWR

func appendsGoToTheEnd(d *dir) {
	d.write("log", "0")
	a, b := d.open("log", os.O_WRONLY|os.O_APPEND), d.open("log", os.O_WRONLY|os.O_APPEND)
	d.ok(errOf(a.WriteString("a")), errOf(b.WriteString("b")), errOf(unix.Seek(int(a.Fd()), 0, 0)), errOf(a.WriteString("c")))
	d.holds("log", "0abc")
	d.ok(os.Truncate("log", 1), errOf(b.WriteString("d")), a.Close(), b.Close())
	d.holds("log", "0d")
}

func truncationZeroesWhatItCut(d *dir) {
	d.write("f", strings.Repeat("x", 10000))
	d.ok(os.Truncate("f", 3), os.Truncate("f", 9000))
	d.holds("f", "xxx"+strings.Repeat("\x00", 8997))
	f := d.open("f", os.O_RDWR|os.O_TRUNC)
	equal(d, "the size after O_TRUNC", d.stat("f").Size, 0)
	d.ok(errOf(f.WriteString("abc")), f.Truncate(1), errOf(f.WriteString("d")), f.Sync())
	d.holds("f", "a\x00\x00d")
	d.fails(unix.EINVAL, f.Truncate(-1), d.open("f", os.O_RDONLY).Truncate(0))
}

func holesTakeNoSpace(d *dir) {
	const far = 1<<40 + 1
	f := d.open("sparse", createFlags)
	d.ok(errOf(f.WriteAt([]byte("4GiB"), 1<<32-2)), errOf(f.WriteAt([]byte("end"), far)), f.Close())
	f = d.open("sparse", os.O_RDWR)
	equal(d, "across 4 GiB", d.readAt(f, 1<<32-3, 6), "\x004GiB\x00")
	equal(d, "a hole", d.readAt(f, 1<<36, 2), "\x00\x00")
	equal(d, "the end", d.readAt(f, far-1, 10), "\x00end")
	d.ok(f.Truncate(2 * far))
	st := d.stat("sparse")
	equal(d, "the size", st.Size, 2*far)
	if st.Blocks == 0 || st.Blocks*512 > 8<<20 {
		d.Errorf("7 bytes take %d blocks", st.Blocks)
	}
}

func unlinkedFileStaysUsable(d *dir) {
	d.write("f", "old")
	old := d.open("f", os.O_RDWR)
	d.ok(os.Remove("f"))
	d.write("f", "successor")
	d.ok(errOf(old.WriteAt([]byte("er still"), 3)), old.Truncate(5), old.Chmod(0o600), old.Sync())
	equal(d, "the old content", d.readAt(old, 0, 100), "older")
	st, names := d.fstat(old), d.list(".")
	equal(d, "the old size", st.Size, 5)
	equal(d, "the old mode", st.Mode, unix.S_IFREG|0o600)
	equal(d, "the inodes differ", st.Ino != d.stat("f").Ino, true)
	if d.proto == nfs3 {
		// NFSv3 has no opens, so the client keeps the file under a hidden name.
		equal(d, "links", st.Nlink, 1)
		equal(d, "a hidden name in "+names, strings.HasPrefix(names, ".nfs") && strings.HasSuffix(names, "/f"), true)
	} else {
		equal(d, "links", st.Nlink, 0)
		equal(d, "the names", names, "f")
	}
	d.ok(old.Close())
	d.holds("f", "successor")
	d.hasMode("f", unix.S_IFREG|0o644)
	equal(d, "the names after close", d.list("."), "f")
}

func replacedFileStaysReadable(d *dir) {
	d.write("f", "old")
	d.write("f.tmp", "new")
	old, moved := d.open("f", os.O_RDONLY), d.open("f.tmp", os.O_WRONLY)
	d.ok(unix.Rename("f.tmp", "f"), errOf(moved.WriteAt([]byte("er"), 3)), moved.Close())
	equal(d, "the old content", d.readAt(old, 0, 100), "old")
	d.holds("f", "newer")
}

func (d *dir) mmap(f *os.File, size, flags int) []byte {
	d.Helper()
	mapped, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	d.ok(err)
	return mapped
}

func mappingsAndCallsAgree(d *dir) {
	d.write("f", "abcdef")
	f := d.open("f", os.O_RDWR)
	shared, twin := d.mmap(f, 100, unix.MAP_SHARED), d.mmap(d.open("f", os.O_RDWR), 100, unix.MAP_SHARED)
	private := d.mmap(f, 100, unix.MAP_PRIVATE)
	equal(d, "the mapping", string(shared[:8]), "abcdef\x00\x00")
	private[5], shared[0] = 'P', 'S'
	equal(d, "a second mapping", string(twin[:6]), "Sbcdef")
	d.ok(unix.Msync(shared, unix.MS_SYNC))
	d.holds("f", "Sbcdef")
	d.ok(errOf(f.WriteAt([]byte("W"), 1)))
	equal(d, "the mapping after a write", string(shared[:6]), "SWcdef")
	d.ok(f.Close())
	shared[2] = 'C'
	d.ok(unix.Msync(shared, unix.MS_SYNC), unix.Munmap(shared), unix.Munmap(twin), unix.Munmap(private))
	d.holds("f", "SWCdef")
}

func mappingWorksBesideAnAppender(d *dir) {
	d.write("f", "head")
	mapped := d.mmap(d.open("f", os.O_RDWR), 4, unix.MAP_SHARED)
	appender := d.open("f", os.O_WRONLY|os.O_APPEND)
	d.ok(errOf(appender.WriteString("tail")))
	mapped[0] = 'H'
	d.ok(unix.Msync(mapped, unix.MS_SYNC), unix.Munmap(mapped), errOf(appender.WriteString("!")), appender.Close())
	d.holds("f", "Headtail!")
}

func randomReadsAndWritesMatchMemory(d *dir) {
	const steps, maxSize, maxLen = 200, 256 << 10, 32 << 10
	source := rand.NewChaCha8([32]byte{byte(d.seed), byte(d.seed >> 8), byte(d.seed >> 16)})
	random, noise := rand.New(source), make([]byte, 2*maxLen)
	d.ok(errOf(source.Read(noise)))
	f := d.open("f", createFlags)
	var want []byte
	resize := func(size int) { want = append(want, make([]byte, max(0, size-len(want)))...)[:size] }
	for step := range steps {
		off, data := random.IntN(maxSize), noise[random.IntN(maxLen):][:1+random.IntN(maxLen)]
		start, end := min(off, len(want)), min(off+len(data), len(want))
		check := func(how string, got []byte) {
			if !bytes.Equal(got, want[start:end]) {
				d.Fatalf("seed %d, step %d: %s gave wrong bytes from %d to %d", d.seed, step, how, start, end)
			}
		}
		switch op := random.IntN(10); {
		case op < 3:
			d.ok(errOf(f.WriteAt(data, int64(off))))
			resize(max(len(want), off+len(data)))
			copy(want[off:], data)
		case op < 4:
			d.ok(f.Truncate(int64(off)))
			resize(off)
		case op < 5:
			// Empty the client's cache, so that later reads reach the server.
			d.ok(f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED), f.Close())
			f = d.open("f", os.O_RDWR)
			equal(d, "the size", d.fstat(f).Size, uint64(len(want)))
		case op < 7 || start == end:
			check("read", []byte(d.readAt(f, int64(off), len(data))))
		default:
			mapped := d.mmap(f, end, unix.MAP_SHARED)
			check("mmap", mapped[start:])
			if op < 9 {
				copy(mapped[start:], data)
				copy(want[start:end], data)
			}
			d.ok(unix.Msync(mapped, unix.MS_SYNC), unix.Munmap(mapped))
		}
	}
	d.ok(f.Close())
	got, err := os.ReadFile("f")
	d.ok(err)
	equal(d, "the content is right at the end", bytes.Equal(got, want), true)
}

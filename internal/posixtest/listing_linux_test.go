package posixtest

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// entryName is long, so that a listing takes several requests.
func entryName(kind string, i int) string { return fmt.Sprintf("%s-%0100d", kind, i) }

func (d *dir) touch(name string) {
	d.Helper()
	d.ok(unix.Mknod(name, unix.S_IFREG|0o644, 0))
}

// next returns the names from one getdents(2) call, and none at the end.
func (d *dir) next(f *os.File, room int) []string {
	d.Helper()
	buf := make([]byte, room)
	n, err := unix.Getdents(int(f.Fd()), buf)
	d.ok(err)
	_, _, names := unix.ParseDirent(buf[:n], -1, nil)
	return names
}

// rest returns the names up to the end. One call need not fill its buffer: on
// NFS, Linux 6.12 ends the first of a listing after 19 entries, whatever the server sent.
func (d *dir) rest(f *os.File) (all []string) {
	d.Helper()
	for names := d.next(f, 8192); len(names) > 0; names = d.next(f, 8192) {
		all = append(all, names...)
	}
	return all
}

func listingSurvivesChurn(d *dir) {
	const pages = 20
	want := map[string]bool{}
	for i := range d.entries {
		d.touch(entryName("old", i))
		want[entryName("old", i)] = true
	}
	f, room := d.open(".", unix.O_DIRECTORY), 1024+128*d.entries/pages
	seen, changes := map[string]bool{}, 0
	for names := d.next(f, room); len(names) > 0; names = d.next(f, room) {
		for _, name := range names {
			if seen[name] {
				d.Fatalf("%s was listed twice", name)
			}
			seen[name] = true
		}
		// The entry that the listing resumes from, and others on both sides of it.
		for _, name := range []string{names[len(names)-1], names[0], entryName("old", changes*7919%d.entries)} {
			if changes++; want[name] {
				d.ok(os.Remove(name))
				d.touch(entryName("new", changes))
				delete(want, name)
			}
		}
	}
	for name := range want {
		if !seen[name] {
			d.Fatalf("%s was not listed, among %d that were", name, len(seen))
		}
	}
}

func listingResumesAtAnOffset(d *dir) {
	for i := range 20 {
		d.touch(entryName("old", i))
	}
	f := d.open(".", unix.O_DIRECTORY)
	first := d.next(f, 1024)
	off, err := unix.Seek(int(f.Fd()), 0, io.SeekCurrent)
	d.ok(err)
	rest := d.rest(f)
	equal(d, "entries", len(first)+len(rest), 20)
	d.ok(errOf(unix.Seek(int(f.Fd()), off, io.SeekStart)))
	equal(d, "after seekdir", strings.Join(d.rest(f), "/"), strings.Join(rest, "/"))

	d.touch("added")
	d.ok(errOf(unix.Seek(int(f.Fd()), 0, io.SeekStart)))
	got, want := d.rest(f), slices.Concat(first, rest, []string{"added"})
	slices.Sort(got)
	slices.Sort(want)
	equal(d, "rewinddir shows a new entry, and each old one once", strings.Join(got, "/"), strings.Join(want, "/"))
}

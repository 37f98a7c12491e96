// Package patch prints changes to files in git's formats.
package patch

import (
	"bufio"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Side is a file before or after a change. A zero Mode means that it is absent.
type Side struct {
	Mode filemode.FileMode
	Hash plumbing.Hash
	Size int64
	// Open may be called more than once. A submodule needs none.
	Open func() (io.ReadCloser, error)
}

// File is the change to one path.
type File struct {
	Path     string
	Old, New Side
}

// abbreviation is the length of the hashes in a text patch. It is enough for
// git apply --3way to find them in a large repository.
const abbreviation = 12

func (s *Side) present() bool { return s.Mode != filemode.Empty }

func (f *File) unchanged() bool { return f.Old.Mode == f.New.Mode && f.Old.Hash == f.New.Hash }

func (f *File) changesType() bool {
	const typeBits = 0o170000
	return f.Old.present() && f.New.present() && f.Old.Mode&typeBits != f.New.Mode&typeBits
}

// Write prints a patch that git apply accepts, forward and in reverse. Binary
// files, and texts past linediff's limits, are streamed as binary patches.
func Write(w io.Writer, files []File) error {
	p := printer{Writer: bufio.NewWriterSize(w, 64<<10)}
	for _, f := range files {
		steps := []File{f}
		if f.changesType() {
			steps = []File{{Path: f.Path, Old: f.Old}, {Path: f.Path, New: f.New}}
		}
		for i := range steps {
			if err := p.file(&steps[i]); err != nil {
				return fmt.Errorf("diff %s: %w", quote(f.Path), err)
			}
		}
	}
	return p.Flush()
}

// printer writes patches. Its Writer keeps the first error, and every later write returns it.
type printer struct {
	*bufio.Writer
	literals literalEncoder
}

func (p *printer) file(f *File) error {
	if f.unchanged() {
		return nil
	}
	c, err := compare(f)
	if err != nil {
		return err
	}
	before, after := quote("a/"+f.Path), quote("b/"+f.Path)
	if _, err := fmt.Fprintf(p, "diff --git %s %s\n", before, after); err != nil {
		return err
	}
	p.modesAndHashes(f, c.binary)
	switch {
	case c.binary:
		fmt.Fprintln(p, "GIT binary patch")
		if err := p.literals.write(p.Writer, &f.New); err != nil {
			return err
		}
		return p.literals.write(p.Writer, &f.Old)
	case len(c.edits) > 0:
		fmt.Fprintf(p, "--- %s\n+++ %s\n", label(before, &f.Old), label(after, &f.New))
		p.hunks(c)
	}
	return nil
}

func (p *printer) modesAndHashes(f *File, binary bool) {
	oldMode, newMode, sameMode := uint32(f.Old.Mode), uint32(f.New.Mode), ""
	switch {
	case !f.Old.present():
		fmt.Fprintf(p, "new file mode %06o\n", newMode)
	case !f.New.present():
		fmt.Fprintf(p, "deleted file mode %06o\n", oldMode)
	case oldMode != newMode:
		fmt.Fprintf(p, "old mode %06o\nnew mode %06o\n", oldMode, newMode)
	default:
		sameMode = fmt.Sprintf(" %06o", newMode)
	}
	if f.Old.Hash == f.New.Hash {
		return
	}
	from, to := f.Old.Hash.String(), f.New.Hash.String()
	if !binary { // git applies a binary patch only with whole hashes
		from, to = from[:abbreviation], to[:abbreviation]
	}
	fmt.Fprintf(p, "index %s..%s%s\n", from, to, sameMode)
}

// WriteNameStatus prints as git diff --name-status --no-renames does.
func WriteNameStatus(w io.Writer, files []File) error {
	out := bufio.NewWriter(w)
	for i := range files {
		f, status := &files[i], 'M'
		switch {
		case f.unchanged():
			continue
		case !f.Old.present():
			status = 'A'
		case !f.New.present():
			status = 'D'
		case f.changesType():
			status = 'T'
		}
		fmt.Fprintf(out, "%c\t%s\n", status, quote(f.Path))
	}
	return out.Flush()
}

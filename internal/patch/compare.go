package patch

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/linediff"
)

// comparison is how a file's content changed. If it is binary, the rest is empty.
type comparison struct {
	binary        bool
	before, after []string
	edits         []linediff.Edit
}

func compare(f *File) (comparison, error) {
	if f.Old.Hash == f.New.Hash {
		return comparison{}, nil
	}
	if max(f.Old.Size, f.New.Size) > linediff.MaxBytes {
		return comparison{binary: true}, nil
	}
	var texts [2][]string
	for i, s := range []*Side{&f.Old, &f.New} {
		content, isText, err := s.text()
		if err != nil || !isText {
			return comparison{binary: true}, err
		}
		texts[i] = linediff.Split(content)
	}
	return comparison{before: texts[0], after: texts[1], edits: linediff.Diff(texts[0], texts[1])}, nil
}

// text returns the content, unless it is binary or has too many lines.
func (s *Side) text() (content []byte, ok bool, err error) {
	r, size, err := s.open()
	if err != nil {
		return nil, false, err
	}
	defer r.Close()
	head := make([]byte, min(size, linediff.BinaryProbe))
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, false, readError(size, err)
	}
	if linediff.IsBinary(head) {
		return nil, false, nil
	}
	content = make([]byte, size)
	if _, err := io.ReadFull(r, content[copy(content, head):]); err != nil {
		return nil, false, readError(size, err)
	}
	return content, !linediff.TooLarge(content), expectEnd(r, size)
}

// open returns what stands for the side in a patch.
func (s *Side) open() (r io.ReadCloser, size int64, err error) {
	text := ""
	switch s.Mode {
	case filemode.Empty:
	case filemode.Submodule:
		text = "Subproject commit " + s.Hash.String() + "\n"
	default:
		r, err = s.Open()
		return r, s.Size, err
	}
	return io.NopCloser(strings.NewReader(text)), int64(len(text)), nil
}

// expectEnd keeps a wrong Size from becoming a patch that cuts the file short.
func expectEnd(r io.Reader, size int64) error {
	n, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	if n > 0 {
		return fmt.Errorf("the content is longer than its size of %d bytes", size)
	}
	return err
}

func readError(size int64, err error) error { return fmt.Errorf("read %d bytes: %w", size, err) }

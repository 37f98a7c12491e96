package vfs

import (
	"bytes"
	"fmt"
	"slices"
	"syscall"
)

const (
	// MaxLine is the length of the longest line that Search reads.
	MaxLine = 64 << 20
	// blockLen is how much of a file that is not in memory is read at a time. It
	// fits in a core's cache.
	blockLen = 128 << 10
	// sniffLen is how much of a file is tested for a NUL before it is searched.
	sniffLen = 1024
)

var errLongLine = fmt.Errorf("a line is longer than %d MiB: %w", MaxLine>>20, syscall.EFBIG)

// fileScanner searches one file after another.
type fileScanner struct {
	lineScanner
	tree Tree
	data Data
	buf  []byte
}

func (s *fileScanner) search(f *searchFile) {
	s.reset()
	if f.err == nil {
		f.err = s.read(f.ino)
		s.data.Release()
	}
	switch {
	case s.tree.wasRemoved(f.err):
		return
	case f.err != nil:
	case s.skipped(), s.found.Count == 0 && !s.query.EveryFile:
		return
	default:
		f.found = s.found
	}
	f.found.Path, f.report = f.prefix+f.name, true
}

func (s *fileScanner) skipped() bool { return s.found.Binary && !s.query.Binary }

func (s *fileScanner) sniff(content []byte) {
	s.found.Binary = s.found.Binary || bytes.IndexByte(content, 0) >= 0
}

// read searches a file as it is at one moment.
func (s *fileScanner) read(ino Ino) error {
	if _, err := s.tree.FS.Read(&s.tree.Caller, ino, 0, MaxFileSize, &s.data); err != nil {
		return err
	}
	if len(s.data.Spans) != 1 || s.data.Spans[0].Bytes == nil {
		return s.readBlocks()
	}
	content := s.data.Spans[0].Bytes
	if s.sniff(content[:min(len(content), sniffLen)]); s.skipped() {
		return nil
	}
	if s.scan(content, 0, true); s.found.Count > 0 || s.query.EveryFile {
		s.sniff(content)
	}
	return nil
}

// readBlocks searches a file that is on disk or in pieces.
func (s *fileScanner) readBlocks() error {
	s.buf = s.buf[:0]
	scanned := 0 // buf holds lines of context up to here, and then part of a line
	for _, span := range s.data.Spans {
		for span.Len > 0 {
			had := len(s.buf)
			if had-scanned > MaxLine {
				return errLongLine
			}
			part := span.cut(blockLen)
			s.buf = slices.Grow(s.buf, part.Len)[:had+part.Len]
			if err := part.CopyTo(s.buf[had:]); err != nil {
				return err
			}
			if s.sniff(s.buf[had:]); s.skipped() || s.finished() {
				return nil
			}
			if i := bytes.LastIndexByte(s.buf[had:], '\n'); i >= 0 {
				keep := s.scan(s.buf[:had+i+1], scanned, false)
				s.buf, scanned = s.buf[:copy(s.buf, s.buf[keep:])], had+i+1-keep
			}
		}
	}
	s.scan(s.buf, scanned, true)
	return nil
}

// cut removes up to n bytes from the front of s, and returns them.
func (s *Span) cut(n int) Span {
	front := *s
	front.Len = min(n, s.Len)
	if s.Bytes != nil {
		front.Bytes, s.Bytes = s.Bytes[:front.Len], s.Bytes[front.Len:]
	}
	s.Len, s.Off = s.Len-front.Len, s.Off+int64(front.Len)
	return front
}

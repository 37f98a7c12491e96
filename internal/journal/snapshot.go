package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/wsfsd/wsfsd/internal/varint"
)

const (
	snapshotName = "snapshot"
	draftName    = "snapshot.new"
	magic        = "wsfsd journal\n"
	// formatVersion covers the snapshot, the log and the owner's bytes in both.
	formatVersion = 1
	trailerSize   = 8 + 4
)

// Cut is a position between two records.
type Cut struct {
	pos Pos
	sum uint32 // of the header before it
}

// snapshot is the content of the snapshot file.
type snapshot struct {
	state  []byte // the owner's
	mark   mark
	cut    Cut
	chunks []chunk
}

// summingWriter writes a file from its start. It keeps the first error.
type summingWriter struct {
	file io.WriterAt
	n    int64
	sum  uint32
	err  error
}

func (w *summingWriter) Write(p []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.file.WriteAt(p, w.n)
	}
	if w.err != nil {
		return 0, w.err
	}
	w.n, w.sum = w.n+int64(len(p)), checksum(w.sum, p)
	return len(p), nil
}

// writeDraft writes and syncs a new snapshot file, and returns its size. save
// writes the owner's state and returns the chunks that go with it.
func (j *Journal) writeDraft(cut Cut, save func(io.Writer) ([]chunk, error)) (int64, error) {
	if err := j.opts.Disk.Remove(j.path(draftName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	f, err := j.opts.Disk.Create(j.path(draftName), 0o600)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	w := &summingWriter{file: f}
	_, _ = w.Write(append([]byte(magic), formatVersion))
	chunks, err := save(w)
	if err != nil {
		return 0, err
	}
	index := varint.Writer{}
	index.Raw(j.mark[:])
	index.Uint(uint64(cut.pos))
	index.Uint(uint64(cut.sum))
	putChunks(&index, chunks)
	index.Fixed(uint64(w.n))
	_, _ = w.Write(index.Buf)
	if _, err := w.Write(binary.LittleEndian.AppendUint32(nil, w.sum)); err != nil {
		return 0, err
	}
	return w.n, f.Sync()
}

// publishDraft makes the draft the snapshot. After an error either may be the one that a start finds.
func (j *Journal) publishDraft() error {
	if err := j.opts.Disk.Rename(j.path(draftName), j.path(snapshotName)); err != nil {
		return err
	}
	return j.opts.Disk.SyncDir(j.opts.Dir)
}

func putChunks(w *varint.Writer, chunks []chunk) {
	w.Uint(uint64(len(chunks)))
	var end Pos
	for i := range chunks {
		c := &chunks[i]
		file := c.seg.id.n << 1
		if c.seg.id.moved {
			file |= 1
		}
		for _, field := range [...]uint64{uint64(c.addr - end), uint64(c.len), file, uint64(c.off), uint64(c.sum)} {
			w.Uint(field)
		}
		end = c.end()
	}
}

func getChunks(r *varint.Reader, open func(segmentID) *segment) []chunk {
	chunks := make([]chunk, r.Count())
	var end Pos
	for i := 0; i < len(chunks) && r.Err == nil; i++ {
		c := &chunks[i]
		c.addr, c.len = end+Pos(r.Uint()), uint32(r.Uint())
		file := r.Uint()
		c.seg = open(segmentID{moved: file&1 != 0, n: file >> 1})
		c.off, c.sum, end = uint32(r.Uint()), uint32(r.Uint()), c.end()
		if c.len > MaxData {
			r.Fail()
		}
	}
	return chunks
}

func parseSnapshot(path string, content []byte, open func(segmentID) *segment) (snapshot, error) {
	const start = len(magic) + 1
	damage := &DamageError{File: path, Reason: "the checksum does not match"}
	if len(content) < start+trailerSize || !bytes.HasPrefix(content, []byte(magic)) {
		return snapshot{}, damage
	}
	if version := content[len(magic)]; version != formatVersion {
		return snapshot{}, fmt.Errorf("%s has format version %d, and this wsfsd reads version %d: use a newer wsfsd", path, version, formatVersion)
	}
	end := len(content) - trailerSize
	indexAt := binary.LittleEndian.Uint64(content[end:])
	if checksum(0, content[:end+8]) != binary.LittleEndian.Uint32(content[end+8:]) || indexAt < uint64(start) || indexAt > uint64(end) {
		return snapshot{}, damage
	}
	s, r := snapshot{state: content[start:indexAt]}, varint.Reader{Buf: content[indexAt:end]}
	r.Raw(s.mark[:])
	s.cut = Cut{pos: Pos(r.Uint()), sum: uint32(r.Uint())}
	s.chunks = getChunks(&r, open)
	if r.Err != nil {
		return snapshot{}, &DamageError{File: path, Offset: int64(indexAt), Reason: r.Err.Error()}
	}
	return s, nil
}

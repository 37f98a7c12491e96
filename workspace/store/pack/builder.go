package pack

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/klauspost/compress/zlib"

	"github.com/wsfsd/wsfsd/workspace/internal/tempfile"
)

const (
	// blockLen is how much a lane gathers before it starts another block.
	blockLen = 256 << 10
	// maxBuffered is how much of a pack stays in memory.
	maxBuffered = 32 << 20
)

// record is one line of an index.
type record struct {
	hash   plumbing.Hash
	offset int64
	crc    uint32
}

// Builder gathers objects for one pack, without deltas and in bounded memory.
// Add and AddPack are safe for concurrent use, and compress in parallel. After
// an error only Close is of use.
type Builder struct {
	dir string

	mu       sync.Mutex
	seen     map[plumbing.Hash]struct{}
	lanes    []*lane
	idle     []*lane
	buffered int64
}

// lane is a run of whole entries that one goroutine at a time appends to.
// Its first blocks are in memory, and the rest is in a temporary file.
type lane struct {
	builder *Builder
	records []record // with offsets from the start of the lane
	blocks  [][]byte
	spill   *os.File
	out     *bufio.Writer
	size    int64
	crc     uint32
}

// deflater is the reusable state for compressing one object.
type deflater struct {
	zlib *zlib.Writer
	buf  [64 << 10]byte
}

var deflaters = sync.Pool{New: func() any {
	z, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // fails only for a bad level
	return &deflater{zlib: z}
}}

// NewBuilder returns an empty builder, which the caller must close.
func NewBuilder(scratch *Scratch) *Builder {
	return &Builder{dir: scratch.dir, seen: map[plumbing.Hash]struct{}{}}
}

// Len returns the number of objects.
func (b *Builder) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.seen)
}

// Close frees the temporary files.
func (b *Builder) Close() {
	for _, l := range b.lanes {
		if l.spill != nil {
			l.spill.Close()
		}
	}
	b.lanes, b.idle = nil, nil
}

// add has write append an object's entry to a lane, unless the pack has the object.
func (b *Builder) add(h plumbing.Hash, write func(*lane) error) error {
	b.mu.Lock()
	if _, ok := b.seen[h]; ok {
		b.mu.Unlock()
		return nil
	}
	b.seen[h] = struct{}{}
	var l *lane
	if n := len(b.idle); n > 0 {
		l, b.idle = b.idle[n-1], b.idle[:n-1]
	} else {
		l = &lane{builder: b}
		b.lanes = append(b.lanes, l)
	}
	b.mu.Unlock()

	offset := l.size
	l.crc = 0
	if err := write(l); err != nil {
		return err
	}
	l.records = append(l.records, record{h, offset, l.crc})

	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = append(b.idle, l)
	return nil
}

// Add compresses an object from content, which must hold exactly header.Size bytes.
// It takes h on trust.
func (b *Builder) Add(h plumbing.Hash, header Header, content io.Reader) error {
	return b.deflate(h, header, func(d *deflater) error {
		n, err := io.CopyBuffer(d.zlib, io.LimitReader(content, header.Size+1), d.buf[:])
		if err == nil && n != header.Size {
			return fmt.Errorf("content is not the %d bytes that were announced", header.Size)
		}
		return err
	})
}

// AddStream compresses an object that write produces. It takes h and header on trust.
func (b *Builder) AddStream(h plumbing.Hash, header Header, write func(io.Writer) error) error {
	return b.deflate(h, header, func(d *deflater) error { return write(d.zlib) })
}

func (b *Builder) deflate(h plumbing.Hash, header Header, fill func(*deflater) error) error {
	return b.add(h, func(l *lane) error {
		d := deflaters.Get().(*deflater)
		defer deflaters.Put(d)
		if _, err := l.Write(appendEntryHeader(d.buf[:0], header)); err != nil {
			return err
		}
		d.zlib.Reset(l)
		if err := fill(d); err != nil {
			return err
		}
		return d.zlib.Close()
	})
}

// AddBytes adds an object that is in memory. It takes h on trust.
func (b *Builder) AddBytes(h plumbing.Hash, t plumbing.ObjectType, data []byte) error {
	return b.Add(h, Header{t, int64(len(data))}, bytes.NewReader(data))
}

func appendEntryHeader(b []byte, h Header) []byte {
	first := byte(h.Type)<<4 | byte(h.Size&15)
	if h.Size < 16 {
		return append(b, first)
	}
	return binary.AppendUvarint(append(b, first|0x80), uint64(h.Size>>4))
}

// AddPack copies the entries of a pack that a Builder made, without inflating them.
func (b *Builder) AddPack(r *Reader) error {
	return b.AddSome(r, func(plumbing.Hash) bool { return true })
}

// AddSome is AddPack for the objects that are wanted.
func (b *Builder) AddSome(r *Reader, wanted func(plumbing.Hash) bool) error {
	z := newInflater()
	defer z.release()
	records, buf := r.records(), make([]byte, maxRead)
	for i, rec := range records {
		if !wanted(rec.hash) {
			continue
		}
		end := r.size - int64(hashLen)
		if i+1 < len(records) {
			end = records[i+1].offset
		}
		err := b.add(rec.hash, func(l *lane) error {
			e, err := r.entryAt(z, rec.offset)
			if err != nil {
				return err
			}
			if !whole(e.Type) {
				return errors.New("the pack has deltas")
			}
			if _, err := io.CopyBuffer(l, io.LimitReader(z.raw, end-rec.offset), buf); err != nil {
				return err
			}
			if l.crc != rec.crc {
				return corrupt("object %s does not match its checksum", rec.hash)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reserve reports whether another block fits in memory.
func (b *Builder) reserve() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buffered += blockLen
	return b.buffered <= maxBuffered
}

func (l *lane) Write(p []byte) (n int, err error) {
	l.crc = crc32.Update(l.crc, crc32.IEEETable, p)
	l.size += int64(len(p))
	last := len(l.blocks) - 1
	switch {
	case l.spill != nil:
	case last >= 0 && len(l.blocks[last])+len(p) <= blockLen:
		l.blocks[last] = append(l.blocks[last], p...)
		return len(p), nil
	case last < 0: // Most packs are tiny, so the first block grows as needed.
		l.blocks = append(l.blocks, bytes.Clone(p))
		return len(p), nil
	case l.builder.reserve():
		l.blocks = append(l.blocks, append(make([]byte, 0, blockLen), p...))
		return len(p), nil
	default:
		if l.spill, err = tempfile.New(l.builder.dir); err != nil {
			return 0, err
		}
		l.out = bufio.NewWriterSize(l.spill, blockLen)
	}
	return l.out.Write(p)
}

func (l *lane) writeTo(w io.Writer) error {
	for _, block := range l.blocks {
		if _, err := w.Write(block); err != nil {
			return err
		}
	}
	if l.spill == nil {
		return nil
	}
	if err := l.out.Flush(); err != nil {
		return err
	}
	_, err := io.CopyBuffer(w, io.NewSectionReader(l.spill, 0, l.size), make([]byte, blockLen))
	return err
}

// WritePack writes the pack, and returns the checksum that names it.
func (b *Builder) WritePack(w io.Writer) (checksum plumbing.Hash, err error) {
	sum, out := sha1.New(), bufio.NewWriterSize(w, maxRead)
	both := io.MultiWriter(sum, out)
	if _, err := both.Write(binary.BigEndian.AppendUint32([]byte(packMagic), uint32(b.Len()))); err != nil {
		return checksum, err
	}
	for _, l := range b.lanes {
		if err := l.writeTo(both); err != nil {
			return checksum, err
		}
	}
	if _, err := out.Write(sum.Sum(checksum[:0])); err != nil {
		return checksum, err
	}
	return checksum, out.Flush()
}

// Index returns the index of the pack that WritePack wrote.
func (b *Builder) Index(checksum plumbing.Hash) ([]byte, error) {
	var w idxfile.Writer
	start := int64(headerLen)
	for _, l := range b.lanes {
		for _, r := range l.records {
			w.Add(r.hash, uint64(start+r.offset), r.crc)
		}
		start += l.size
	}
	return encodeIndex(&w, checksum)
}

func encodeIndex(w *idxfile.Writer, checksum plumbing.Hash) ([]byte, error) {
	if err := w.OnFooter(checksum); err != nil {
		return nil, err
	}
	index, err := w.Index()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	_, err = idxfile.NewEncoder(&out).Encode(index)
	return out.Bytes(), err
}

// WriteIndexed writes the pack, and returns its index, both parsed and encoded.
func (b *Builder) WriteIndexed(w io.Writer) (index *Index, encoded []byte, err error) {
	checksum, err := b.WritePack(w)
	if err == nil {
		encoded, err = b.Index(checksum)
	}
	if err == nil {
		index, err = ParseIndex(encoded)
	}
	return index, encoded, err
}

// Size returns the length of the pack.
func (b *Builder) Size() int64 {
	size := int64(headerLen + hashLen)
	for _, l := range b.lanes {
		size += l.size
	}
	return size
}

// Open returns what WritePack writes. The caller closes it before it uses b again.
func (b *Builder) Open() io.ReadCloser {
	r, w := io.Pipe()
	p := &pipedPack{PipeReader: r}
	p.writer.Go(func() {
		_, err := b.WritePack(w)
		w.CloseWithError(err)
	})
	return p
}

type pipedPack struct {
	*io.PipeReader
	writer sync.WaitGroup
}

func (p *pipedPack) Close() error {
	defer p.writer.Wait()
	return p.PipeReader.Close()
}

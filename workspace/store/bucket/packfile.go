package bucket

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/workspace/progress"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	// A header is four bytes: three bits of type, and then the size.
	headerLen = 4
	sizeBits  = 29
	// largeSize stands for any size that does not fit, which the pack itself then gives.
	largeSize = 1<<sizeBits - 1
	// maxTail is the index and headers of about thirty million objects.
	maxTail = 1 << 30
	// maxWarm is the largest pack that goes into the cache as it is uploaded.
	maxWarm = 1 << 20
	// failFast is how long after a read has found the service down others fail at once, or a listing would wait once for each entry.
	failFast = 2 * time.Second
)

type packName string

func (n packName) key() string { return "packs/" + string(n) }

func (n packName) valid() bool {
	return n != "" && strings.Trim(string(n), "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// packInfo describes one object of the bucket: a git pack, its index, and then the
// header of each object in the index's order, so that a listing reads no content.
type packInfo struct {
	Name    packName `json:"name"`
	Pack    int64    `json:"pack"` // the lengths of the three parts
	Index   int64    `json:"index"`
	Headers int64    `json:"headers"`
	Sum     string   `json:"sha256"` // of the last two
	Deltas  bool     `json:"deltas,omitempty"`
}

func (p packInfo) size() int64 { return p.Pack + p.Index + p.Headers }

func (p packInfo) valid() bool {
	return p.Name.valid() && min(p.Pack, p.Index, p.Headers) > 0 && p.Pack < 1<<50 && max(p.Index, p.Headers) <= maxTail
}

// packFile reads a pack through the cache.
type packFile struct {
	packInfo
	store   *Store
	loaded  atomic.Pointer[contents]
	doubted atomic.Bool // it is pending, but may have been listed
	gone    atomic.Bool // the bucket no longer has it
}

// contents is a pack whose index has been fetched.
type contents struct {
	*pack.Reader
	headers []byte
}

// header returns the header of an object that the pack has.
func (c *contents) header(h plumbing.Hash) (header pack.Header, known bool) {
	i, _ := c.Position(h)
	if (i+1)*headerLen > len(c.headers) {
		return header, false
	}
	word := binary.BigEndian.Uint32(c.headers[i*headerLen:])
	return pack.Header{Type: plumbing.ObjectType(word >> sizeBits), Size: int64(word & largeSize)}, word&largeSize != largeSize
}

func (p *packFile) load() (*contents, error) {
	if c := p.loaded.Load(); c != nil {
		return c, nil
	}
	tail := make([]byte, p.Index+p.Headers)
	if _, err := p.ReadAt(tail, p.Pack); err != nil {
		return nil, err
	}
	if digest(tail) != p.Sum {
		return nil, fmt.Errorf("%w: the index of %s does not match its checksum", pack.ErrCorrupt, p.Name.key())
	}
	return p.parse(tail)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (p *packFile) parse(tail []byte) (*contents, error) {
	index, err := pack.ParseIndex(tail[:p.Index])
	if err != nil {
		return nil, err
	}
	r, err := pack.NewReader(p, p.Pack, index, p.store.opts.Scratch)
	if err != nil {
		return nil, err
	}
	p.loaded.CompareAndSwap(nil, &contents{r, tail[p.Index:]})
	return p.loaded.Load(), nil
}

// ReadAt implements io.ReaderAt.
func (p *packFile) ReadAt(b []byte, offset int64) (int, error) {
	return p.store.cache.readAt(p.Name, p.size(), b, offset, p.fetch)
}

// failure is a read that found the service down.
type failure struct {
	err error
	at  time.Time
}

func (p *packFile) fetch(b []byte, offset int64) error {
	s := p.store
	if f := s.lastFailure.Load(); f != nil && time.Since(f.at) < failFast {
		return f.err
	}
	err := s.s3.Do(s.ctx, func() error {
		var opts minio.GetObjectOptions
		if err := opts.SetRange(offset, offset+int64(len(b))-1); err != nil {
			return err
		}
		body, info, _, err := minio.Core{Client: s.s3.Client}.GetObject(s.ctx, s.s3.Bucket, s.s3.Prefix+p.Name.key(), opts)
		if err != nil {
			return err
		}
		defer body.Close()
		if info.Size >= 0 && info.Size != int64(len(b)) {
			return fmt.Errorf("%s: asked for %d bytes, and got %d", p.Name.key(), len(b), info.Size)
		}
		_, err = io.ReadFull(body, b)
		return err
	})
	if errors.Is(err, s3remote.ErrNoKey) {
		p.gone.Store(true)
	} else if errors.Is(err, remote.ErrUnavailable) {
		s.lastFailure.Store(&failure{err, time.Now()})
	}
	return err
}

// upload writes b to the bucket under a new name.
func (s *Store) upload(ctx context.Context, b *pack.Builder) (*packFile, error) {
	if s.opts.ReadOnly {
		return nil, syscall.EROFS
	}
	file, err := s.opts.Scratch.TempFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p := &packFile{packInfo: packInfo{Name: packName(strings.ToLower(rand.Text())), Pack: b.Size()}, store: s}
	tail, err := p.stage(file, b)
	if err != nil {
		return nil, err
	}
	err = s.s3.Do(ctx, func() error {
		meter := progress.Start(ctx, "uploading to "+s.s3.String(), progress.Bytes, p.size())
		defer meter.Finish()
		_, err := s.s3.Client.PutObject(ctx, s.s3.Bucket, s.s3.Prefix+p.Name.key(), io.NewSectionReader(file, 0, p.size()), p.size(),
			minio.PutObjectOptions{SendContentMd5: true, DisableContentSha256: true, Progress: meterReader{meter}})
		return err
	})
	if err != nil {
		return nil, err
	}
	if p.size() <= maxWarm {
		whole := make([]byte, p.size())
		if _, err := file.ReadAt(whole, 0); err != nil {
			return nil, err
		}
		s.cache.add(blockID{p.Name, 0}, whole)
	}
	_, err = p.parse(tail)
	return p, err
}

// stage writes the whole object to file, fills in p's description, and returns what follows the pack.
func (p *packFile) stage(file *os.File, b *pack.Builder) (tail []byte, err error) {
	index, encoded, err := b.WriteIndexed(file)
	if err != nil {
		return nil, err
	}
	r, err := pack.NewReader(file, p.Pack, index, p.store.opts.Scratch)
	if err != nil {
		return nil, err
	}
	tail = slices.Clip(encoded)
	for h, offset := range index.All() {
		o, err := r.Read(h, offset, -1)
		if err != nil {
			return nil, err
		}
		tail = binary.BigEndian.AppendUint32(tail, uint32(o.Type)<<sizeBits|uint32(min(o.Size, largeSize)))
	}
	p.Index, p.Headers, p.Sum, p.Deltas = int64(len(encoded)), int64(len(tail)-len(encoded)), digest(tail), r.HasDeltas()
	if !p.valid() {
		return nil, fmt.Errorf("%d objects are too many for one pack", b.Len())
	}
	_, err = file.Write(tail)
	return tail, err
}

// meterReader counts as minio-go reports: by reading.
type meterReader struct{ *progress.Meter }

func (m meterReader) Read(p []byte) (int, error) { return m.Write(p) }

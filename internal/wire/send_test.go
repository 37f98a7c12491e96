package wire

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// stored is a vfs.File that counts its loans.
type stored struct {
	*os.File
	content []byte
	loans   atomic.Int32
}

func (s *stored) Descriptor() (int, bool) { return int(s.Fd()), true }
func (s *stored) Release()                { s.loans.Add(-1) }

func newStored(t *testing.T) *stored {
	s, path := &stored{content: make([]byte, 1<<20)}, filepath.Join(t.TempDir(), "f")
	_, _ = rand.NewChaCha8([32]byte{}).Read(s.content)
	err := os.WriteFile(path, s.content, 0o600)
	if err == nil {
		s.File, err = os.Open(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Close()
		equal(t, "loans left", s.loans.Load(), 0)
	})
	return s
}

// spans returns a seeded mix of every kind and size, and their bytes.
func (s *stored) spans(seed int) (spans []vfs.Span, all []byte) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for range random.IntN(6) {
		n := 1 + random.IntN([]int{100, 2 * minLentBytes, 400 << 10}[random.IntN(3)])
		off := random.IntN(len(s.content) - n)
		span, want := vfs.Span{Len: n}, s.content[off:off+n]
		switch random.IntN(5) {
		case 0:
			want = make([]byte, n)
		case 1, 2:
			span.Bytes = want
		default:
			span.File, span.Off = s, int64(off)
		}
		spans, all = append(spans, span), append(all, want...)
	}
	return spans, all
}

func (s *stored) lend(r *Request, spans ...vfs.Span) {
	for _, span := range spans {
		if span.File != nil {
			s.loans.Add(1)
		}
	}
	r.Data.Spans = append(r.Data.Spans, spans...)
	r.AppendData()
}

func TestSpansArriveWholeOnEveryPath(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		file := newStored(t)
		export := &vfs.Export{FS: &syncer{wait: func() error { return nil }}}
		c := serveOn(t, network, func(_ *Conn, r *Request) error {
			seed, err := strconv.Atoi(string(r.Msg))
			spans, _ := file.spans(seed)
			r.Out = append(r.Out, r.Msg...)
			file.lend(r, spans...)
			r.Out = append(r.Out, "end"[:seed%3]...)
			switch {
			case seed%7 == 0 && r.Caller.NoWait:
				return vfs.ErrWouldBlock
			case seed%5 == 0:
				r.AfterSync(export)
			}
			return err
		}).dial()
		for seed := 1000; seed < 1200; {
			var batch []string
			for range 1 + seed%2*20 {
				batch, seed = append(batch, fmt.Sprint(seed)), seed+1
			}
			c.send(batch...)
			for len(batch) > 0 {
				reply := c.receive()
				i := slices.Index(batch, reply[:4])
				n, _ := strconv.Atoi(batch[i])
				_, want := file.spans(n)
				equal(t, "reply "+batch[i]+" is whole", reply[4:] == string(want)+"end"[:n%3], true)
				batch = slices.Delete(batch, i, i+1)
			}
		}
	}
}

func TestReplyOfVeryManySpans(t *testing.T) {
	file := newStored(t)
	piece := file.content[:minLentBytes]
	const count = 5 * maxVector
	c := serve(t, func(_ *Conn, r *Request) error {
		file.lend(r, slices.Repeat([]vfs.Span{{Len: len(piece), Bytes: piece}}, count)...)
		return nil
	}).dial()
	c.send("read")
	equal(t, "the reply is whole", c.receive() == string(slices.Repeat(piece, count)), true)
}

func TestBytesThatCannotBeReadAreNeverMadeUp(t *testing.T) {
	file := newStored(t)
	b := serve(t, func(_ *Conn, r *Request) error {
		file.lend(r, vfs.Span{Len: minLentFile, File: file, Off: int64(len(file.content))})
		return nil
	})
	c := b.dial()
	c.send("copied")
	c.expect("failed copied")
	// With sendfile the prefix has left already, so the connection must end.
	c.send("sent", "sent")
	_, err := c.Read(make([]byte, PrefixLen))
	b.ok(err)
	c.expectEnd()
}

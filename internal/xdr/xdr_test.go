package xdr_test

import (
	"bytes"
	"testing"

	"github.com/buildbarn/go-xdr/pkg/runtime"

	"github.com/wsfsd/wsfsd/internal/xdr"
)

// FuzzReader reads one message with this package and with an independent codec.
func FuzzReader(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01" + "12345678" + "\x00\x00\x00\x05hello\x00\x00\x00"))
	f.Add([]byte("\x00\x00\x00\x01" + "12345678" + "\x00\x00\x00\x05hello"))
	f.Add([]byte("\x00\x00\x00\x00" + "12345678" + "\xff\xff\xff\xff"))
	f.Add([]byte("\x00\x00\x00\x00" + "12345678" + "\x00\x00\x00\x09123456789\x00\x00\x00"))
	f.Add([]byte("\x00\x00\x00\x02" + "12345678" + "\x00\x00\x00\x00"))
	f.Add([]byte{0, 0})
	f.Fuzz(func(t *testing.T, msg []byte) {
		const limit = 8
		r := xdr.NewReader(msg)
		flag, number, text := r.Bool(), r.Uint64(), string(r.Opaque(limit))

		peer := bytes.NewReader(msg)
		wantFlag, _, err1 := runtime.ReadUnsignedInt(peer)
		wantNumber, _, err2 := runtime.ReadUnsignedHyper(peer)
		wantText, _, err3 := runtime.ReadVariableLengthOpaque(peer, limit)
		if err1 != nil || err2 != nil || err3 != nil || wantFlag > 1 {
			// The other codec also insists that padding is zero.
			if !r.Bad() && xdr.Pad(len(text)) == 0 {
				t.Fatalf("accepted %x", msg)
			}
			return
		}
		if r.Bad() || flag != (wantFlag == 1) || number != wantNumber || text != string(wantText) || len(r.Rest()) != peer.Len() {
			t.Fatalf("read %x as %v, %d, %q", msg, flag, number, text)
		}

		var w xdr.Writer
		w.Bool(flag)
		w.Uint64(number)
		w.String(text)
		if n := 12 + xdr.StringSize(text); len(w.Buf) != n || !bytes.HasPrefix(msg, w.Buf[:16+len(text)]) {
			t.Fatalf("wrote %x for %x", w.Buf, msg)
		}
	})
}

func TestAFailureSticks(t *testing.T) {
	r := xdr.NewReader([]byte("\x00\x00\x00\x05hello"))
	if r.Opaque(5) != nil || !r.Bad() {
		t.Error("accepted data without its padding")
	}
	if r.Uint32() != 0 || r.Opaque(5) != nil || !r.Bad() {
		t.Error("read on after a failure")
	}
}

package wire

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// cut feeds a stream to an inbox, at most step bytes at a time.
func cut(stream []byte, step func() int) (msgs []string, err error) {
	var in inbox
	var pool buffers
	for len(stream) > 0 && err == nil {
		n := copy(in.space(&pool), stream[:min(step(), len(stream))])
		in.filled(n)
		stream = stream[n:]
		for ok := true; ok; {
			var msg []byte
			if msg, ok, err = in.message(&marking{}); ok {
				msgs = append(msgs, string(msg))
			}
		}
	}
	return msgs, err
}

func TestFragmentsAreJoinedHoweverTheyArrive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := make([]byte, 2*MaxMessage)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	size := func() int { return random.IntN([]int{3, 200, 100 << 10, MaxMessage}[random.IntN(4)]) }
	var want []string
	var stream []byte
	for i := range 120 {
		n := size()
		if i%40 == 0 {
			n = MaxMessage
		}
		msg := string(noise[random.IntN(MaxMessage):][:n])
		want = append(want, msg)
		for random.IntN(3) > 0 {
			n := min(size(), len(msg))
			stream, msg = append(stream, fragment(msg[:n], false)...), msg[n:]
		}
		stream = append(stream, fragment(msg, true)...)
	}
	got, err := cut(stream, func() int { return 1 + size() })
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %d messages and %v, want %d and the same bytes", len(got), err, len(want))
	}
}

func TestFragmentsCannotAddUpPastTheLimit(t *testing.T) {
	stream := bytes.Repeat(fragment(strings.Repeat("x", 1000), false), MaxMessage/1000+1)
	_, err := cut(stream, func() int { return 1 << 20 })
	equal(t, "error", err, errBadLength)
}

func FuzzInbox(f *testing.F) {
	f.Add(slices.Concat(fragment("ab", false), fragment("", false), fragment("c", true), fragment("", true)), uint8(2))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0}, uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		var want []string
		joined, tooLong := "", false
		for rest := stream; len(rest) >= PrefixLen; {
			n, last := (&marking{}).ParsePrefix([PrefixLen]byte(rest))
			if tooLong = len(joined)+n > MaxMessage; tooLong || PrefixLen+n > len(rest) {
				break
			}
			joined, rest = joined+string(rest[PrefixLen:][:n]), rest[PrefixLen+n:]
			if last {
				want, joined = append(want, joined), ""
			}
		}
		got, err := cut(stream, func() int { return 1 + int(step) })
		if !slices.Equal(got, want) || tooLong != (err != nil) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

package remote

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAStalledConnectionTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer theirs.Close()
		go func() {
			for range 5 {
				time.Sleep(stallTimeout - time.Second)
				_, _ = theirs.Write([]byte{1})
			}
		}()
		got, err := io.ReadAll(watchedConn{ours})
		if len(got) != 5 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %d bytes, and %v", len(got), err)
		}
	})
}

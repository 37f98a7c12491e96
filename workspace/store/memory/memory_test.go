package memory

import (
	"testing"

	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
	"github.com/wsfsd/wsfsd/workspace/store/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		s := New(pack.NewScratch(t.TempDir(), 1<<20))
		return func() store.Store { return s }
	})
}

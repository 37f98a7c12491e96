package mirror

import (
	"testing"

	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/workspace/remote/gitremote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/local"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
	"github.com/wsfsd/wsfsd/workspace/store/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		git, dir := remotetest.Git(t), t.TempDir()
		return func() store.Store {
			server, err := gitremote.Open(git.URL, git.Access)
			if err != nil {
				t.Fatal(err)
			}
			s, err := Open(t.Context(), server, dir, local.Options{Owner: "test", Scratch: pack.NewScratch(t.TempDir(), 1<<20)})
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
	})
}

package attach

import (
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

func storedManifest() manifest {
	v := func(n byte) version { return version{vfs.TypeRegular | 0o644, [32]byte{n}} }
	return manifest{
		Created: time.Unix(1e9, 0).UTC(), Dir: "/srv/app",
		Files:   map[string]*file{"src/a": {v(1), v(2), "a stamp", &undo{v(3), v(4), workspace.Entry{Mode: filemode.Regular, Hash: workspace.Hash{5}}, v(6)}}},
		Folders: map[string]bool{"src": true}, Ignored: map[string]bool{"build": true},
	}
}

// Gob goes by the names and types of fields, so changing one changes the format. Every later version must read this file as it is.
func TestAStoredManifestOpens(t *testing.T) {
	var got manifest
	if err := got.decode(must(os.ReadFile("testdata/format-1"))); err != nil || !reflect.DeepEqual(got, storedManifest()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

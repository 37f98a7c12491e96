//go:build soak

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestInstalledOutsideTheCheckout(t *testing.T) {
	root, err := rig.Root()
	check(t, err)
	for name, install := range map[string]string{
		"from the archive": `"$0/scripts/dist" . "$1/$2" && tar -xf "wsfsd-$1-$2.tar.gz" --strip-components 1 && test -s share/man/man1/wsfsd.1`,
		"from a clone":     `git clone --quiet "file://$0" clone && GOBIN=$PWD/bin go -C clone install ./cmd/wsfsd`,
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command("sh", "-c", install, root, runtime.GOOS, runtime.GOARCH)
			cmd.Dir = tempDir(t)
			_, err := rig.Output(cmd)
			check(t, err)
			check(t, os.RemoveAll(filepath.Join(cmd.Dir, "clone")))
			app, _ := useInstalled(t, filepath.Join(cmd.Dir, "bin", "wsfsd"), `cd ~/src/app; wsfsd serve &
				wsfsd new work; wsfsd sh work --write 'echo fixed >login.c'; wsfsd commit work -m Fix`)
			equal(t, "the commit", testenv.Git(t, app, "show", "wsfsd/main:login.c"), "fixed")
		})
	}
}

//go:build soak

package e2e

import (
	"os/exec"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

func TestPlainUserBuildsAndTestsInGuest(t *testing.T) {
	needSandbox(t)
	// Compiling the standard library under emulation would take far longer than all the rest.
	seed := tempDir(t)
	build := exec.Command("go", "build", "testing", "testing/internal/testdeps")
	build.Env = append(build.Environ(), "GOCACHE="+seed, "CGO_ENABLED=0")
	_, err := rig.Output(build)
	check(t, err)
	for _, kernel := range kernels {
		t.Run(kernel, func(t *testing.T) {
			sh := borrowKernel(t, kernel).shell()
			sh.Timeout = time.Hour
			sh.prints("unshare --mount bash -c "+rig.Quote(asPlainUser(t, seed)), plainUserSaw)
		})
	}
}

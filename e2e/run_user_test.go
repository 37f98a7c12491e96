package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// asPlainUser is a script for root in a mount namespace. It gives uid 1000 a
// /dev/fuse as distributions ship it, and a home with a repository of a Go module.
// The folder seed becomes the session's build cache.
func asPlainUser(t *testing.T, seed string) string {
	binary, err := shared.binary()
	check(t, err)
	posixtest, err := shared.posixtest()
	check(t, err)
	goRoot, err := rig.GoRoot()
	check(t, err)
	repo := newRepo(t, files{
		"go.mod":      "module example.com/answer\n\ngo 1.22\n",
		"main.go":     "package main\n\nfunc answer() int {\nreturn 6*7 }\n\nfunc main() { println(answer()) }\n",
		"one_test.go": "package main\n\nimport \"testing\"\n\nfunc TestAnswer(t *testing.T) {\n\tif answer() != 42 {\n\t\tt.Fail()\n\t}\n}\n",
	})
	const user = `set -euo pipefail
		cd; export PATH=~:$1/bin:/usr/bin:/bin; echo secret >secret
		wsfsd serve repo.git --9p off --nfs off --s3 off >log 2>&1 & server=$!
		trap 'kill $server; wait $server' EXIT
		until wsfsd status &>/dev/null; do kill -0 $server; sleep 0.1; done
		wsfsd new work >/dev/null
		wsfsd run work --show $1 --show seed -e CGO_ENABLED=0 -- sh -ec 'mkdir ~/.cache; cp -r /mnt/user/seed ~/.cache/go-build
			gofmt -w .; go build -o answer .; ./answer 2>&1; go test -vet=off . | cut -f 1,2'
		wsfsd diff work --name-status
		wsfsd run work --show posixtest.test -- sh -c '/mnt/user/posixtest.test -dir /workspace -proto fuse; /mnt/user/posixtest.test -dir ~ -proto fuse'

		wsfsd run main -- touch other
		for path in ~/secret $(find ~ -name control.sock) ~/repo.git; do
			test -e $path; wsfsd run work -- test ! -e $path
		done
		wsfsd run work -- find /workspace /wsfsd /tmp -name other
		wsfsd run work --timeout 3s -- sh -c 'setsid sleep 7654321 & sleep 7654321' 2>&1 || echo $?
		grep -l '^sleep.7654321' /proc/[0-9]*/cmdline 2>/dev/null || echo no process
		grep -c "fuse.wsfsd.*user_id=1000" /proc/mounts || true

		wsfsd mount work mnt >/dev/null; echo mounted >mnt/note; wsfsd unmount mnt >/dev/null; wsfsd run work -- cat note`
	return fmt.Sprintf(`set -e; mount -t tmpfs home /mnt; mknod -m 666 /mnt/fuse c 10 229; mount --bind /mnt/fuse /dev/fuse
		mkdir /mnt/user; cp -r %s %s %s /mnt/user; cp -r %s /mnt/user/seed; chown -R 1000:1000 /mnt/user
		{ cat /etc/passwd; echo user:x:1000:1000::/mnt/user:/bin/sh; } >/mnt/passwd; mount --bind /mnt/passwd /etc/passwd
		exec setpriv --reuid 1000 --regid 1000 --clear-groups env -i HOME=/mnt/user bash -c %s bash %s`, binary, posixtest, repo, seed, rig.Quote(user), goRoot)
}

const plainUserSaw = "42\nok  \texample.com/answer\nA\tanswer\nM\tmain.go\nPASS\nPASS\nwsfsd: the command was ended after 3s\n124\nno process\n0\nmounted"

func TestPlainUserBuildsAndTestsInTheSandbox(t *testing.T) {
	needSandbox(t)
	testenv.Need(t, "fusermount3", "fuse3")
	if os.Geteuid() != 0 {
		testenv.Missing(t, "becoming another user needs root")
	}
	out, err := rig.Output(exec.Command("unshare", "--mount", "bash", "-c", asPlainUser(t, tempDir(t))))
	check(t, err)
	equal(t, "what the user saw", out, plainUserSaw)
}

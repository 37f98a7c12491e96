package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestMountEqualsCheckout(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		repo := newGoRepo(t)
		s := serve(t, repo)
		s.run("new", "work")
		m := g.mount(s, kind, "work")

		// Under emulation the whole takes many minutes. The part has some 2,000 files, small and huge.
		dirs := []string{"api", "bin", "src/crypto", "src/go", "src/net"}
		if soak {
			dirs, m.Timeout = []string{"."}, time.Hour
		}

		// Sizes come first, while nothing has been read.
		want := testenv.Git(t, repo, append([]string{"ls-tree", "-rz", "--long", "main"}, dirs...)...)
		var listed []string
		for entry := range strings.SplitSeq(strings.TrimSuffix(want, "\x00"), "\x00") {
			about, path, _ := strings.Cut(entry, "\t")
			fields := strings.Fields(about) // mode, type, id, size
			listed = append(listed, fields[0]+" "+fields[3]+" "+path)
		}
		got := m.run("find " + strings.Join(dirs, " ") + ` -type f -printf '100%m %s %p\n' -o -type l -printf '120000 %s %p\n' | sed 's| \./| |'`)
		sameLines(t, "modes and sizes", strings.Split(got, "\n"), listed)

		reference := checkout(t, repo)
		for _, dir := range dirs {
			m.prints("diff -r --no-dereference --exclude .git "+dir+" "+filepath.Join(reference, dir), "")
		}
		equal(t, "the diff after reading", s.run("diff", "work"), "")
	})
}

// sameLines compares two long lists, in any order, and shows the first difference.
func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: got %q, want %q (of %d and %d)", what, got[i], want[i], len(got), len(want))
		}
	}
	equal(t, what+": count", len(got), len(want))
}

func TestEverydayTools(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "gcc", "gcc")
		repo := newGoRepo(t)
		s := serve(t, repo)
		s.run("new", "work", "--owner", "1000:1000")
		m := g.mount(s, kind, "work")

		source := tempDir(t)
		archive := filepath.Join(source, "source.tar")
		testenv.Git(t, repo, "archive", "--output", archive, "main:src/encoding")
		_, err := rig.Output(exec.Command("tar", "-C", source, "-xf", archive, "--one-top-level=tree"))
		check(t, err)
		m.prints(fmt.Sprintf("as_user mkdir sub; as_user tar -C sub -xf - <%s; diff -r sub %s/tree", archive, source), "")

		m.prints(`cd sub
			as_user git init --quiet --initial-branch main
			as_user git add --all
			as_user git commit --quiet --message first
			as_user git fsck --strict
			as_user git status --porcelain
			as_user git rev-parse HEAD^{tree}
			cd ..`, testenv.Git(t, repo, "rev-parse", "main:src/encoding"))

		m.prints(`printf '#include <stdio.h>\nint main(void) { printf("%%d\\n", 6 * 7); }\n' >answer.c
			as_user gcc -o answer answer.c
			./answer`, "42")

		m.prints(`as_user ln VERSION hard; as_user ln -s src/sort soft
			stat -c %h VERSION; [[ hard -ef VERSION ]]; readlink soft; cmp soft/sort.go src/sort/sort.go`, "2\nsrc/sort")
		m.prints(`as_user mv sub moved; as_user mv src/encoding moved/base
			refused 'No such' stat sub; refused 'No such' stat src/encoding
			diff -r moved/base `+source+`/tree`, "")
		m.run(`as_user rm -rf moved; refused 'No such' stat moved`)

		want := []string{"A\tanswer", "A\tanswer.c", "A\thard", "A\tsoft"}
		for name := range strings.SplitSeq(testenv.Git(t, repo, "ls-tree", "-r", "--name-only", "main", "src/encoding"), "\n") {
			want = append(want, "D\t"+name)
		}
		sameLines(t, "the diff", strings.Split(s.run("diff", "work", "--name-status"), "\n"), want)
	})
}

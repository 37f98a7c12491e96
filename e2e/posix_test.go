package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestPOSIXChecks(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{})
		contains(t, g.mount(s, kind, "work").run(posixChecks(t, kind)), "--- PASS: TestPOSIX/")
		if kind.protocol == rig.P9 {
			m := g.mount(s, kind, "work", "--xattrs")
			contains(t, m.run(posixChecks(t, kind)+" -xattrs -test.run /xattrs"), "--- PASS: TestPOSIX/xattrs")
		}
	})
}

// posixChecks returns the command that runs package posixtest in a shell's directory.
func posixChecks(t *testing.T, kind mountKind) string {
	t.Helper()
	program, err := shared.posixtest()
	check(t, err)
	return fmt.Sprintf("%s -test.v -dir $PWD -proto %s -xattrs=%t", program, kind.protocol, kind.xattrs)
}

func TestWorkingDirectoryFollowsRename(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"base/file": ""})
		m := g.mount(s, kind, "work")
		m.run("(mkdir a; cd a; mv ../a ../b; mkdir x); (cd base; mv ../base ../moved; mkdir x)")
		m.remount()
		m.prints("find . -mindepth 1 | sort", "./b\n./b/x\n./moved\n./moved/file\n./moved/x")
	})
}

// Git writes its objects so.
func TestUserWritesFileCreatedReadOnly(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "perl", "perl-base")
		s, _ := serveSession(t, files{}, "--owner", "1000:1000")
		m := g.mount(s, kind, "work")
		m.run(`as_user perl -MFcntl -e 'sysopen F, "object", O_WRONLY|O_CREAT|O_EXCL, 0444 and syswrite F, "data" and close F or die $!'`)
		m.remount()
		m.prints("stat -c '%a %u:%g' object; cat object", "444 1000:1000\ndata")
		m.run("refused 'Permission denied' as_user tee object")
	})
}

func TestUnlinkedFileIsApartFromItsSuccessor(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "perl", "perl-base")
		s, _ := serveSession(t, files{"base": "old\n"})
		m := g.mount(s, kind, "work")
		m.run("echo old >written")
		for _, name := range []string{"base", "written"} {
			m.prints(fmt.Sprintf(`exec 3<>%[1]s; rm %[1]s; echo successor >%[1]s
				echo overwritten >&3
				perl -e 'open F, "+<&=3" and truncate F, 4 and sysseek F, 0, 0 and sysread F, $_, 99 or die $!; print'
				exec 3>&-`, name), "over")
			equal(t, name, content(t, s.p9(s.access("work")), name), "successor\n")
		}
	})
}

func TestExclusiveCreateHasOneWinnerAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	s, _ := serveSession(t, files{})
	key := s.access("work")
	clients := [2]*rig.NFSClient{s.nfs(key), s.nfs(key)}
	for round := range uint32(50) {
		name, xid := fmt.Sprint("lock", round), 10*round
		var handles [2]rig.Handle
		var errs [2]error
		var race sync.WaitGroup
		for i, client := range clients {
			client.SetXID(xid) // cloned guests share their XIDs
			race.Go(func() { handles[i], errs[i] = client.CreateExclusive(client.Root, name, uint64(i+1)) })
		}
		race.Wait()
		winner := 0
		if errs[0] != nil {
			winner = 1
		}
		check(t, errs[winner])
		refused(t, "the loser", errs[1-winner], "EEXIST")

		if round == 49 { // with nothing remembered but the file
			s.crash()
			clients = [2]*rig.NFSClient{s.nfs(key), s.nfs(key)}
		}
		client := clients[winner]
		client.SetXID(xid)
		again, err := client.CreateExclusive(client.Root, name, uint64(winner+1))
		check(t, err)
		equal(t, "the handle from the repeat", string(again), string(handles[winner]))
	}
}

func TestExclusiveCreateInGuestLosesToOutsideClient(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "perl", "perl-base")
		s, _ := serveSession(t, files{})
		m := g.mount(s, kind, "work")
		m.run("refused 'No such' stat lock")
		client := s.nfs(s.access("work"))
		_, err := client.CreateExclusive(client.Root, "lock", 1)
		check(t, err)
		m.run(`refused 'File exists' perl -MFcntl -e 'sysopen F, "lock", O_WRONLY|O_CREAT|O_EXCL or die $!'`)
	})
}

func TestListingWhileOthersChangeTheDirectory(t *testing.T) {
	const inCommit, written, perStep = 100_000, 5_000, 200
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		name := func(i int) string { return fmt.Sprintf("%06d", i) }
		stayed := map[string]bool{}
		repo := newRepo(t, files{"empty": ""})
		blob := testenv.Git(t, repo, "rev-parse", "main:empty")
		var tree strings.Builder
		for i := range inCommit {
			fmt.Fprintf(&tree, "100644 blob %s\t%s\n", blob, name(i))
			stayed[name(i)] = true
		}
		mktree := exec.Command("git", "-C", repo, "mktree")
		mktree.Stdin = strings.NewReader(tree.String())
		root, err := rig.Output(mktree)
		check(t, err)
		testenv.Git(t, repo, "update-ref", "HEAD", testenv.Git(t, repo, "commit-tree", "-m", "Large", root))

		s := serve(t, repo)
		s.run("new", "work", "--scratch")
		client := s.p9(s.access("work"))
		for i := inCommit; i < inCommit+written; i++ {
			check(t, client.WriteFile(name(i), nil))
			stayed[name(i)] = true
		}

		// The pipe holds ls back, so each step changes the directory in the middle of one listing.
		m := g.mount(s, kind, "work")
		m.run("exec 3< <(ls -1U); : >$scratch/listing")
		for step := range 10 {
			m.run("dd bs=60K count=1 iflag=fullblock status=none <&3 >>$scratch/listing")
			for i := step * perStep; i < (step+1)*perStep; i++ {
				gone := name(i * 7919 % (inCommit + written)) // both behind and ahead of the reader
				check(t, client.Remove(gone))
				delete(stayed, gone)
				check(t, client.WriteFile(gone+"+", nil))
			}
		}
		seen := map[string]int{}
		for entry := range strings.SplitSeq(m.run("cat $scratch/listing - <&3; wait $!"), "\n") {
			seen[entry]++
		}
		for entry := range stayed {
			if seen[entry] != 1 {
				t.Fatalf("%s was listed %d times, among %d entries", entry, seen[entry], len(seen))
			}
		}
	})
}

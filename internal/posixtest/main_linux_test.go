package posixtest

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// protocol is how the directory is mounted.
type protocol string

const (
	local protocol = "local"
	nfs3  protocol = "nfs3"
	nfs4  protocol = "nfs4"
	ninep protocol = "9p"
	fuse  protocol = "fuse"
)

func (p *protocol) String() string { return string(*p) }

func (p *protocol) Set(s string) error {
	if *p = protocol(s); !slices.Contains([]protocol{local, nfs3, nfs4, ninep, fuse}, *p) {
		return fmt.Errorf("want %s, %s, %s, %s or %s", local, nfs3, nfs4, ninep, fuse)
	}
	return nil
}

// options are the flags.
type options struct {
	parent  string
	proto   protocol
	xattrs  bool
	entries int
	seed    uint64
}

var flags = options{proto: local}

func TestMain(m *testing.M) {
	flag.StringVar(&flags.parent, "dir", "", "the `directory` to work in; the default is the temporary one")
	flag.Var(&flags.proto, "proto", "the `protocol` that it is mounted with: local, nfs3, nfs4, 9p or fuse")
	flag.BoolVar(&flags.xattrs, "xattrs", false, "the mount's line was printed with --xattrs")
	flag.IntVar(&flags.entries, "entries", 300, "the `number` of entries to list while others come and go")
	flag.Uint64Var(&flags.seed, "seed", 1, "the `seed` of the random reads and writes")
	peer := flag.String("lock-peer", "", "be the second process of a check, on this `file`")
	flag.Parse()
	if *peer != "" {
		serveLocks(*peer)
		return
	}
	unix.Umask(0)
	m.Run()
}

func TestPOSIX(t *testing.T) {
	checks := []func(*dir){
		hardLinksShareANode, symlinksKeepTheirTarget, directoriesCountTheirLinks, renameReplacesAndKeepsTheNode,
		renameRefusesWrongKinds, workingDirectoryFollowsARename, removedDirectoryTakesNoEntries, anyNameIsKept,
		exclusiveCreateFindsAnyName, fifosAndSocketsWork, listingSurvivesChurn, listingResumesAtAnOffset,
		appendsGoToTheEnd, truncationZeroesWhatItCut, holesTakeNoSpace, unlinkedFileStaysUsable, replacedFileStaysReadable,
		mappingsAndCallsAgree, mappingWorksBesideAnAppender, randomReadsAndWritesMatchMemory,
		modesAreKept, timesKeepNanoseconds, timesHaveAWideRange, changesMoveTimes, xattrsAreKept, statfsReportsSpace,
		readOnlyFileCanBeCreatedForWriting, openFileOutlivesItsPermissions, modesBindTheOwner, writingDropsSetID,
		flockExcludesOtherProcesses, freeRangeIsReportedFree, rangeLocksExcludeOtherProcesses,
	}
	if os.Geteuid() == 0 {
		checks = append(checks, devicesKeepTheirNumber, ownersAreKept, modesBindOtherUsers, onlyOwnersChangeAttributes,
			stickyDirectoryProtectsNames, setgidDirectoryPassesOnItsGroup, chownDropsSetID)
	}
	for _, check := range checks {
		name := runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) { check(enter(t, flags)) })
	}
}

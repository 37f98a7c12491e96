package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

// appenders runs perl processes that each write numbered lines to one file, beside one that keeps calling stat.
const appenders = `perl -e '
	($file, $writers, $lines, $reopen) = @ARGV;
	unless ($watcher = fork) { stat $file and select undef, undef, undef, 0.001 while 1 }
	for $writer (1 .. $writers) {
		push @pids, fork;
		next if $pids[-1];
		for (1 .. $lines) {
			open F, ">>", $file or die $! if $reopen or $_ == 1;
			syswrite F, "$writer $_\n" or die $!;
		}
		exit;
	}
	waitpid $_, 0 and $failed ||= $? for @pids;
	kill 9, $watcher;
	wait;
	exit !!$failed'`

func TestConcurrentAppendsInOneGuestAllLand(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "perl", "perl-base")
		s, _ := serveSession(t, files{"old": "", "reopened": ""})
		m, outside := g.mount(s, kind, "work"), s.p9(s.access("work"))
		const lines = 100
		for _, c := range []struct {
			file            string
			writers, reopen int
		}{{"old", 4, 0}, {"reopened", 4, 1}, {"new", 4, 0}, {"new-and-alone", 1, 0}} {
			m.run(fmt.Sprint(appenders, " ", c.file, " ", c.writers, lines, c.reopen))
			got := strings.Split(content(t, outside, c.file), "\n")
			missing := 0
			for i := range c.writers * lines {
				if !slices.Contains(got, fmt.Sprint(1+i/lines, 1+i%lines)) {
					missing++
				}
			}
			equal(t, c.file+": lines lost", missing, 0)
			equal(t, c.file+": lines", len(got)-1, c.writers*lines)
		}
	})
}

func TestWritesInPlaceStayThereBesideAnAppender(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "perl", "perl-base")
		s, _ := serveSession(t, files{})
		m := g.mount(s, kind, "work")
		m.prints(`perl -e 'open F, ">f" and syswrite F, "0000" and print -s "f" and open A, ">>f" and syswrite A, "tail"
			and sysseek F, 0, 0 and syswrite F, "head" and syswrite F, "T" and open G, "+<f" and syswrite G, "H" or die $!'
			cat f`, "4HeadTail")
	})
}

//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// job is how many times more work a feature has to do on the large input.
type job int

const (
	same    job = 1
	tenfold job = 10
)

// column is an interface. Its round times every feature that it offers, on a server that has just started.
type column struct {
	name  string
	round func(*trial)
}

func featureColumns(b *bench) []column {
	mounts := newMounter(b)
	return []column{
		{"9P", mounts.kernel("9p")}, {"NFSv3", mounts.kernel("nfs3")}, {"NFSv4.1", mounts.kernel("nfs4")}, {"FUSE", mounts.fuse},
		{"S3", s3Round}, {"HTTP", httpRound}, {"MCP", mcpRound}, {"shell", shellRound}, {"CLI", cliRound}, {"Go", goRound},
	}
}

// trial is one round of one column on one input.
type trial struct {
	*bench
	*input
	home    string // holds the config file, the store, the source and the target
	server  server
	library *library // in place of a server
	url     string   // of the server's HTTP listener
	token   string
	// sh runs a script that prepares or checks a feature, in the built-in shell.
	sh func(session, script string) string
	// record notes the time of one of some repeats. With none, it only keeps the row's place.
	record func(feature string, j job, each time.Duration, times int)
}

// outcome is a script, and what it must print in the session that a feature has changed.
type outcome struct{ script, want string }

func (t *trial) verify(feature, session string, o outcome) {
	if o.script != "" {
		got := strings.TrimSpace(t.sh(session, o.script))
		expect(got == strings.TrimSpace(o.want), "after %s, %.200s printed %.200q and not %.200q", feature, o.script, got, o.want)
	}
}

// featureRow holds a feature's samples by column, for the small input and for the large.
type featureRow struct {
	name  string
	job   job
	times int // that it is done in one sample
	cells map[string]*[2][]sample
}

// columnTime is how long a column may go on starting rounds, so that the suite ends in minutes.
const columnTime = 7 * time.Second

func featureRows(b *bench) {
	inputs := []*input{b.generate(1), b.generate(10)}
	var rows []*featureRow
	var columns []string
	for _, c := range featureColumns(b) {
		if !b.wants(c.name) {
			continue
		}
		columns = append(columns, c.name)
		for round, start := 0, time.Now(); round < b.rounds && time.Since(start) < columnTime; round++ {
			for size, in := range inputs {
				t := &trial{bench: b, input: in, record: func(feature string, j job, each time.Duration, times int) {
					i := slices.IndexFunc(rows, func(r *featureRow) bool { return r.name == feature })
					if i < 0 {
						i, rows = len(rows), append(rows, &featureRow{feature, j, times, map[string]*[2][]sample{}})
					}
					if times == 0 {
						return
					}
					rows[i].times = times
					if rows[i].cells[c.name] == nil {
						rows[i].cells[c.name] = new([2][]sample)
					}
					rows[i].cells[c.name][size] = append(rows[i].cells[c.name][size], sample{wall: each})
				}}
				if err := b.scope(func() { t.setUp(); unix.Sync(); c.round(t) }); err != nil {
					check(fmt.Errorf("%s, at %d times the size: %w", c.name, in.scale, err))
				}
			}
		}
	}
	printFeatures(rows, columns)
}

// printFeatures lists a cell as having outgrown its job if it is half as much again over, and by more than noise.
func printFeatures(rows []*featureRow, columns []string) {
	fmt.Printf("\n| Feature, in ms: small / large | Job | %s |\n|---|--:|%s\n", strings.Join(columns, " | "), strings.Repeat("--:|", len(columns)))
	var outgrown []string
	for _, r := range rows {
		if len(r.cells) == 0 {
			continue
		}
		fmt.Printf("| %s | %d× |", r.name, r.job)
		for _, c := range columns {
			if cell := r.cells[c]; cell != nil {
				small, large := median(cell[0]).wall, median(cell[1]).wall
				fmt.Printf(" %s / %s", milliseconds(small), milliseconds(large))
				if due := small * time.Duration(r.job); large > due*3/2 && (large-due)*time.Duration(r.times) > 5*time.Millisecond {
					outgrown = append(outgrown, fmt.Sprintf("- %s, %s: %.1f× for %d× the job", r.name, c, float64(large)/float64(small), r.job))
				}
			}
			fmt.Print(" |")
		}
		fmt.Println()
	}
	fmt.Printf("\nCells that grew by more than their job: %d\n\n%s\n", len(outgrown), strings.Join(outgrown, "\n"))
}

// milliseconds gives two significant digits, or all the whole ones.
func milliseconds(d time.Duration) string {
	if ms := d.Seconds() * 1000; ms < 9.95 {
		return fmt.Sprintf("%.2g", ms)
	}
	return fmt.Sprint(d.Round(time.Millisecond).Milliseconds())
}

//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// sample is the cost of one operation, in one round.
type sample struct {
	cpu, wall time.Duration
	requests  int // of the kernel's client, where there is one
}

// contender is one side of a row.
type contender struct {
	name  string
	pid   int // of its server, if it has one
	round func() sample
}

// cpuOf returns the time that all of a process's threads have run, in user space and in the kernel.
func cpuOf(pid int) time.Duration {
	if pid == 0 {
		return 0
	}
	var ts unix.Timespec
	check(unix.ClockGettime(int32(^pid<<3|2), &ts)) // the clock of clock_getcpuclockid(3)
	return time.Duration(ts.Nano())
}

// timed measures work, which returns how many operations it did, and the process pid during it.
func timed(pid int, work func() int) sample {
	cpu, start := cpuOf(pid), time.Now()
	ops := time.Duration(work())
	return sample{wall: time.Since(start) / ops, cpu: (cpuOf(pid) - cpu) / ops}
}

// once measures one operation.
func once(pid int, work func()) sample {
	return timed(pid, func() int { work(); return 1 })
}

// memoryOf returns a field of /proc/PID/status, such as VmRSS, in bytes.
func memoryOf(pid int, field string) int {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), field+":")
	return must(strconv.Atoi(strings.Fields(rest)[0])) * kib
}

func resetPeak(pid int) { check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)) }

// metric is what a row is judged by.
type metric bool

const (
	serverCPU metric = false
	wallTime  metric = true
)

func (m metric) of(s sample) time.Duration {
	if m == wallTime {
		return s.wall
	}
	return s.cpu
}

// goal is a target: wsfsd must be that many times better than the best peer.
type goal struct {
	metric   metric
	times    float64 // zero if the row is only for information
	headline string  // its label in the chart, if it is there
	turns    int     // if set, each round is cut into so many, so that a drift of the machine meets all sides alike
}

const tableHead = "| Row | Measure | wsfsd | Peers | Ratio | Target | Beside it |\n|---|---|--:|---|--:|--:|---|"

func (b *bench) wants(row string) bool { return b.rows.MatchString(b.suite + " " + row) }

// compare prints a row. The first contender is wsfsd. Rounds are interleaved, and each figure is a median.
func (b *bench) compare(row string, g goal, contenders ...contender) {
	if !b.wants(row) {
		return
	}
	rounds := make([][]sample, len(contenders))
	for round := range b.rounds*max(g.turns, 1) + 1 {
		for i, c := range contenders {
			if round == 1 && c.pid != 0 {
				resetPeak(c.pid)
			}
			if s := c.round(); round > 0 {
				rounds[i] = append(rounds[i], s)
			}
		}
	}
	medians, best := make([]sample, len(contenders)), min(1, len(contenders)-1)
	var peers []string
	for i, samples := range rounds {
		medians[i] = median(samples)
	}
	for i := 1; i < len(contenders); i++ {
		peers = append(peers, contenders[i].name+" "+duration(g.metric.of(medians[i])))
		if !isBaseline(contenders[i].name) && g.metric.of(medians[i]) < g.metric.of(medians[best]) {
			best = i
		}
	}
	if len(contenders) == 1 {
		g = goal{metric: g.metric}
	}
	ratio := float64(g.metric.of(medians[best])) / float64(g.metric.of(medians[0]))
	target := ""
	if g.times > 0 {
		target = verdict(fmt.Sprintf("%g×", g.times), ratio >= g.times)
	}
	measure := map[metric]string{serverCPU: "server CPU", wallTime: "wall time"}[g.metric]
	b.print(row, measure, duration(g.metric.of(medians[0])), strings.Join(peers, ", "), fmt.Sprintf("%.2f×", ratio), target,
		beside(g.metric, medians[0], medians[best], contenders[0].pid, contenders[best].pid))
	if g.headline != "" {
		b.headlines = append(b.headlines, bar{g.headline, contenders[best].name, ratio})
	}
}

// isBaseline marks the libraries' own servers. They are shown, but the targets name diod and NFS-Ganesha.
func isBaseline(name string) bool { return name == "p9" || name == "go-nfs" }

// beside gives the figures that a row is not judged by, for wsfsd and then for the best peer.
func beside(m metric, ours, theirs sample, ourPID, theirPID int) string {
	var notes []string
	if other := !m; other.of(ours) > 0 && other.of(theirs) > 0 {
		notes = append(notes, fmt.Sprintf("%s %s : %s", map[metric]string{serverCPU: "CPU", wallTime: "wall"}[other], duration(other.of(ours)), duration(other.of(theirs))))
	}
	if ours.requests > 0 {
		notes = append(notes, fmt.Sprintf("requests %d : %d", ours.requests, theirs.requests))
	}
	if ourPID != 0 && theirPID != 0 {
		notes = append(notes, fmt.Sprintf("peak MB %d : %d", memoryOf(ourPID, "VmHWM")/1e6, memoryOf(theirPID, "VmHWM")/1e6))
	}
	return strings.Join(notes, "; ")
}

// limit prints a row whose target is a bound and not a ratio.
func (b *bench) limit(row, unit string, got, bound float64) {
	if b.wants(row) {
		b.print(row, unit, strconv.FormatFloat(got, 'f', 1, 64), "", "", verdict(fmt.Sprint("< ", bound), got < bound), "")
	}
}

func verdict(target string, met bool) string {
	if met {
		return target
	}
	return "**missed** " + target
}

func (b *bench) print(row string, cells ...string) {
	fmt.Printf("| %s %s | %s |\n", b.suite, row, strings.Join(cells, " | "))
}

func median(samples []sample) sample {
	middle := func(field func(sample) int64) int64 {
		values := make([]int64, len(samples))
		for i, s := range samples {
			values[i] = field(s)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		cpu:      time.Duration(middle(func(s sample) int64 { return int64(s.cpu) })),
		wall:     time.Duration(middle(func(s sample) int64 { return int64(s.wall) })),
		requests: int(middle(func(s sample) int64 { return int64(s.requests) })),
	}
}

// duration gives three significant digits.
func duration(d time.Duration) string {
	switch micro := float64(d) / 1e3; {
	case micro < 999.5:
		return fmt.Sprintf("%.3g µs", micro)
	case micro < 999_500:
		return fmt.Sprintf("%.3g ms", micro/1e3)
	default:
		return fmt.Sprintf("%.3g s", micro/1e6)
	}
}

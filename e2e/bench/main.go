//go:build linux

// Command bench measures wsfsd beside its peers, and prints the table of
// docs/performance.md. It needs root, for a network namespace of its own.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"syscall"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// suite is a group of rows that share their servers. Each row's name starts with the suite's.
type suite struct {
	name string
	run  func(*bench)
}

func suites() []suite {
	return []suite{
		{"nfs3", nfsRows},
		{"9p", p9Rows},
		{"kernel", kernelRows},
		{"nfs4", delegationRows},
		{"s3", s3Rows},
		{"cli", cliRows},
		{"shell", shellRows},
		{"run", runRows},
		{"outside", outsideRows},
		{"api", coldReadRow},
		{"bucket", bucketRows},
		{"search", searchRows},
		{"routes", routeRows},
		{"scale", scaleRows},
		{"memory", memoryRows},
		{"fork", forkRows},
		{"features", featureRows},
	}
}

const insideVar = "WSFSD_BENCH_NAMESPACE"

func main() {
	log.SetFlags(0)
	b := &bench{}
	suiteNames := flag.String("suite", "", "run only the suites that match this regular expression")
	rowNames := flag.String("row", "", "and of those, only the rows that match this one")
	chart := flag.String("chart", "", "draw the headline rows into this SVG file")
	flag.IntVar(&b.rounds, "rounds", 5, "rounds of each row, after one to warm up")
	flag.StringVar(&b.tree, "tree", "", "make the repository from this folder (default: the Go toolchain)")
	flag.StringVar(&b.keep, "keep", "", "keep the repositories in this folder, for the next run on the same tree")
	flag.BoolVar(&b.alone, "alone", false, "leave the peers out, for profiling")
	flag.Parse()
	if os.Getenv(insideVar) == "" {
		log.Fatal(enterNamespace())
	}
	b.rows = regexp.MustCompile(*rowNames)
	if err := b.run(regexp.MustCompile(*suiteNames), *chart); err != nil {
		log.Fatal(err)
	}
}

// enterNamespace starts the program again where no peer's open ports can be reached.
func enterNamespace() error {
	if os.Geteuid() != 0 {
		return errors.New("bench: run as root, since the peers need a network namespace")
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv := append([]string{unshare, "--net", "sh", "-c", `PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && exec "$@"`, "sh", self}, os.Args[1:]...)
	return syscall.Exec(unshare, argv, append(os.Environ(), insideVar+"=1", "AWS_EC2_METADATA_DISABLED=true"))
}

func (b *bench) run(names *regexp.Regexp, chart string) error {
	err := b.scope(func() {
		b.dir = b.tempDir("")
		b.binary = must(rig.Build(b.dir, "cmd/wsfsd"))
		b.keep = cmp.Or(b.keep, b.dir)
		if b.tree == "" {
			b.tree = must(rig.GoRoot())
		}
		fmt.Println(tableHead)
		var failures []error
		for _, s := range suites() {
			if names.MatchString(s.name) {
				b.suite = s.name
				failures = append(failures, b.scope(func() { s.run(b) }))
			}
		}
		check(errors.Join(failures...))
	})
	if err == nil && chart != "" {
		err = os.WriteFile(chart, drawChart(b.headlines), 0o644)
	}
	return err
}

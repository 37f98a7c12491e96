//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/control"
)

// searchRows times whole commands, with the default cache, against rg on a checkout of the same files.
func searchRows(b *bench) {
	s := b.serve("", b.cloneRepo())
	s.run("new", "work")
	tree := b.checkout("main", b.tempDir(""))
	row := func(name string, g goal, ours, theirs []string) {
		var found int
		b.compare(name, g,
			contender{name: "wsfsd", round: func() sample {
				return once(0, func() { found = strings.Count(s.run(ours...), "\n") })
			}},
			contender{name: "rg", round: func() sample {
				cmd := exec.Command("rg", append([]string{"--no-config", "--no-ignore", "--hidden"}, append(theirs, ".")...)...)
				cmd.Dir = tree
				return once(0, func() {
					out, err := rig.Output(cmd)
					if cmd.ProcessState.ExitCode() != 1 { // another tree may have no match
						check(err)
					}
					want := strings.Count(out, "\n")
					expect(found == want, "%s: wsfsd found %d lines, and rg %d", name, found+1, want+1)
				})
			}})
	}
	search := func(args ...string) []string { return append([]string{"search", "work", "--limit", "100000"}, args...) }
	ahead, info := goal{metric: wallTime, times: 1}, goal{metric: wallTime}
	row("literal, warm", ahead, search("ErrUnexpectedEOF"), []string{"-nF", "ErrUnexpectedEOF"})
	row("literal of common letters, warm", ahead, search("not so"), []string{"-nF", "not so"})
	row("literal in any case", info, search("-i", "deadline"), []string{"-niF", "deadline"})
	row("regular expression", info, search("-E", `func \w+Handler\(`), []string{"-n", `func \w+Handler\(`})
	row("regular expression with no literal", info, search("-E", `[A-Z]{9}[a-z]{9}`), []string{"-n", `[A-Z]{9}[a-z]{9}`})
	row("glob", info, []string{"glob", "work", "**/*_test.go"}, []string{"--files", "-g", "*_test.go"})
}

const (
	collectionItems = 100_000
	routesConfig    = `[workspace.site]
store = "site"
[[workspace.site.route]]
path = "/files"
folder = "public"
[[workspace.site.collection]]
path = "/items"
file = "items.json"
key = "id"
filters = ["team.name", "tags"]
search = ["name"]
facets = ["tags"]
sort = ["score", "name"]
`
)

func collectionFile() []byte {
	var items [][]byte
	for i := range collectionItems {
		items = append(items, fmt.Appendf(nil, `{"id":%d,"name":"Item %x","score":%d,"team":{"name":"team-%d"},"tags":["a%d","b%d"]}`,
			i, i*2654435761%(1<<32), i*7919%1000, i%50, i%7, i%100))
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",\n")))
}

// routeRows has no peers: each row is the server's CPU for one request.
func routeRows(b *bench) {
	dir, page := b.tempDir(""), noise(4*kib)
	check(os.MkdirAll(filepath.Join(dir, "site", "public"), 0o755))
	for name, content := range map[string][]byte{"wsfsd.toml": []byte(routesConfig), "site/public/page.bin": page, "site/items.json": collectionFile()} {
		check(os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	addr := must(rig.FreeAddr())
	s := b.serve("", "--config", filepath.Join(dir, "wsfsd.toml"), "--http", addr)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}, Timeout: time.Minute}
	get := func(path string) ([]byte, error) {
		response, err := client.Get("http://" + addr + path)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			var e control.Error
			_ = json.NewDecoder(response.Body).Decode(&e) // the status is enough
			return nil, fmt.Errorf("GET %s: %s %s", path, response.Status, e.Message)
		}
		return io.ReadAll(response.Body)
	}
	show := func(row string, measure func() sample) {
		if b.wants(row) {
			got := measure()
			b.print(row, "server CPU", duration(got.cpu), "", "", "", "wall "+duration(got.wall))
		}
	}
	row := func(name, path string, holds []byte) {
		fetch := func(int) error {
			body, err := get(path)
			if err == nil && !bytes.Contains(body, holds) {
				err = fmt.Errorf("GET %s: the answer is wrong", path)
			}
			return err
		}
		show(name, func() sample {
			check(fetch(0))
			var rounds []sample
			for range b.rounds {
				rounds = append(rounds, timed(s.PID(), func() int { return parallel(during(roundTime), fetch) }))
			}
			return median(rounds)
		})
	}
	row("4 KiB file", "/files/page.bin", page)
	show("100,000 items, first request", func() sample { return once(s.PID(), func() { must(get("/items")) }) })
	row("100,000 items, one by key", "/items/77777", []byte(`"id":77777`))
	row("100,000 items, filter, facets and sort", "/items?team.name=team-7&facets=tags&sort=-score,name", []byte(`"total":2000,`))
	row("100,000 items, search", "/items?search=item+9e3779b1", []byte(`"total":1,`))
}

// Command mounted does the file operations of the benchmark's features suite
// in the working directory, which may be a mount in a guest. It takes a file of
// operations, and prints the nanoseconds that they took and then each one's answer.
package main

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

type operation struct{ Verb, Path, Arg string }

func main() {
	var ops []operation
	check(gob.NewDecoder(must(os.Open(os.Args[1]))).Decode(&ops))
	answers, start := make([]string, len(ops)), time.Now()
	for i, op := range ops {
		answers[i] = strconv.Itoa(perform(op))
	}
	fmt.Println(time.Since(start).Nanoseconds(), strings.Join(answers, " "))
}

func perform(op operation) (answer int) {
	switch op.Verb {
	case "stat":
		return int(must(os.Stat(op.Path)).Size())
	case "read", "download":
		return int(crc32.ChecksumIEEE(must(os.ReadFile(op.Path))))
	case "tail":
		f, end := must(os.Open(op.Path)), make([]byte, len(op.Arg))
		must(f.ReadAt(end, must(f.Stat()).Size()-int64(len(end))))
		check(f.Close())
		return int(crc32.ChecksumIEEE(end))
	case "write", "upload":
		write(op.Path, os.O_CREATE|os.O_TRUNC, strings.NewReader(op.Arg))
	case "append":
		write(op.Path, os.O_APPEND, strings.NewReader(op.Arg))
	case "mkdir":
		check(os.Mkdir(op.Path, 0o755))
	case "list":
		for _, e := range must(os.ReadDir(op.Path)) {
			must(e.Info())
			answer++
		}
	case "rename", "rename tree":
		check(os.Rename(op.Path, op.Arg))
	case "remove", "remove tree":
		check(os.RemoveAll(op.Path))
	case "copy":
		f := must(os.Open(op.Path))
		write(op.Arg, os.O_CREATE|os.O_TRUNC, f)
		check(f.Close())
	case "copy tree":
		check(os.CopyFS(op.Arg, os.DirFS(op.Path)))
	case "glob":
		return count(must(os.Open(op.Path)), func(_ *os.File, name string) bool { return strings.HasSuffix(name, op.Arg) })
	case "search":
		content := bytes.NewBuffer(make([]byte, 0, 64<<10))
		return count(must(os.Open(op.Path)), func(dir *os.File, name string) bool {
			f := openAt(dir, name)
			defer f.Close()
			content.Reset()
			must(content.ReadFrom(f))
			return bytes.Contains(content.Bytes(), []byte(op.Arg))
		})
	default:
		log.Fatalf("no such operation: %s", op.Verb)
	}
	return answer
}

// write syncs, since the interfaces with no mount answer only once a change is durable.
func write(path string, flag int, content io.Reader) {
	f := must(os.OpenFile(path, os.O_WRONLY|flag, 0o644))
	must(io.Copy(f, content))
	check(f.Sync())
	check(f.Close())
}

// count opens each name from its folder, as find and grep do, and closes dir.
func count(dir *os.File, matches func(dir *os.File, name string) bool) (n int) {
	defer dir.Close()
	for _, e := range must(dir.ReadDir(-1)) {
		if e.IsDir() {
			n += count(openAt(dir, e.Name()), matches)
		} else if matches(dir, e.Name()) {
			n++
		}
	}
	return n
}

func openAt(dir *os.File, name string) *os.File {
	return os.NewFile(uintptr(must(unix.Openat(int(dir.Fd()), name, unix.O_RDONLY, 0))), name)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// slots holds the content of some files, and nil for one that does not exist.
type slots [24][]byte

// writer changes the files of one directory at random, and remembers what was acknowledged.
type writer struct {
	protocol rig.Protocol
	key      rig.Access
	dir      string
	random   *rand.Rand
	files    slots
	// unanswered accepts the states in which the operation that the kill cut off may have left the files.
	unanswered func(got *slots) bool
}

func (w *writer) path(i int) string { return fmt.Sprintf("%s/%d", w.dir, i) }

// step does one operation.
func (w *writer) step(client rig.Client) error {
	i, j := w.random.IntN(len(w.files)), w.random.IntN(len(w.files))
	next := w.files
	var err error
	halfway := func(*slots) bool { return false }
	switch op := w.random.IntN(5); {
	case op == 0 && w.files[i] != nil:
		next[i] = nil
		err = client.Remove(w.path(i))
	case op == 1 && w.files[i] != nil && i != j:
		next[i], next[j] = nil, w.files[i]
		err = client.Rename(w.path(i), w.path(j))
		halfway = func(got *slots) bool { // S3 copies, and then deletes
			copied := w.files
			copied[j] = w.files[i]
			return w.protocol == rig.S3 && sameFiles(got, &copied)
		}
	default:
		next[i] = noise(w.random.Uint64(), 1+w.random.IntN(1<<w.random.IntN(22)))
		err = client.WriteFile(w.path(i), next[i])
		halfway = func(got *slots) bool { // only on S3 is a whole file one request
			partial := w.files
			partial[i] = got[i]
			return w.protocol != rig.S3 && got[i] != nil && bytes.HasPrefix(next[i], got[i]) && sameFiles(got, &partial)
		}
	}
	if err != nil {
		w.unanswered = func(got *slots) bool { return sameFiles(got, &next) || halfway(got) }
		return err
	}
	w.files = next
	return nil
}

func sameFiles(a, b *slots) bool {
	for i := range a {
		if (a[i] == nil) != (b[i] == nil) || !bytes.Equal(a[i], b[i]) {
			return false
		}
	}
	return true
}

// verify reads every file back, and goes on from what it finds.
func (w *writer) verify(client rig.Client) error {
	var got slots
	for i := range got {
		data, err := client.ReadFile(w.path(i))
		if err == nil {
			got[i] = append([]byte{}, data...)
		} else if name := refusal(err); name != "ENOENT" && name != "NoSuchKey" {
			return fmt.Errorf("read %s: %w", w.path(i), err)
		}
	}
	if !sameFiles(&got, &w.files) && !w.unanswered(&got) {
		var report bytes.Buffer
		for i := range got {
			if digest(got[i]) != digest(w.files[i]) {
				fmt.Fprintf(&report, "\n%s has %d bytes, and %d other ones were acknowledged", w.path(i), len(got[i]), len(w.files[i]))
			}
		}
		return fmt.Errorf("%s has lost a change:%s", w.dir, &report)
	}
	w.files = got
	return nil
}

func TestKillUnderLoadLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	s, repo := serveSession(t, files{"base": ""})
	s.run("new", "scratch", "--scratch")
	var writers []*writer
	for _, session := range []string{"work", "scratch"} {
		for _, protocol := range protocols {
			w := &writer{protocol: protocol, key: s.access(session), dir: session + "-" + string(protocol)}
			w.random = rand.New(rand.NewPCG(1, uint64(len(writers))))
			check(t, s.p9(w.key).Mkdir(w.dir))
			writers = append(writers, w)
		}
	}

	random := rand.New(rand.NewPCG(2, 0))
	var total int64
	for round := range kills {
		var killed atomic.Bool
		var steps atomic.Int64
		var load sync.WaitGroup
		due := make(chan struct{})
		kill := sync.OnceFunc(func() { close(due) })
		repeat := func(what string, step func() error) {
			load.Go(func() {
				defer kill()
				var err error
				for err == nil {
					err = step()
				}
				if !killed.Load() {
					t.Errorf("%s failed before the kill: %v", what, err)
				}
			})
		}

		var clients []rig.Client
		limit := 1 + random.Int64N(1500)
		for _, w := range writers {
			client, err := s.Dial(w.protocol, w.key)
			check(t, err)
			clients = append(clients, client)
			repeat(w.dir, func() error {
				if steps.Add(1) == limit {
					kill()
				}
				return w.step(client)
			})
		}
		var lastCommit string
		repeat("commit", func() error {
			result, err := rig.JSON[committed](s.Server, "commit", "work", "-m", "Load")
			lastCommit = cmp.Or(result.Commit, lastCommit)
			return err
		})

		<-due
		killed.Store(true)
		s.Kill()
		load.Wait()
		for _, client := range clients {
			client.Close()
		}
		total += steps.Load()
		check(t, s.Start())

		for _, w := range writers {
			client, err := s.Dial(protocols[round%len(protocols)], w.key)
			check(t, err)
			if err := w.verify(client); err != nil {
				t.Errorf("after kill %d: %v", round+1, err)
			}
			client.Close()
		}
		if lastCommit != "" {
			testenv.Git(t, repo, "merge-base", "--is-ancestor", lastCommit, "main")
		}
		if t.Failed() {
			return
		}
	}

	// Wherever the kills caught the commits, the branch ends up equal to the session.
	s.commit("work")
	s.run("new", "fresh")
	fresh := s.p9(s.access("fresh"))
	for _, w := range writers[:len(protocols)] {
		w.unanswered = func(*slots) bool { return false }
		check(t, w.verify(fresh))
	}
	check(t, s.Stop()) // or it may merge packs under git fsck
	testenv.Git(t, repo, "fsck", "--strict")
	t.Logf("%d kills, %d operations, %s commits", kills, total, testenv.Git(t, repo, "rev-list", "--count", "main"))
}

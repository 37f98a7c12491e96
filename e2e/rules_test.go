package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

const ruledConfig = `[workspace.app]
store = %q
rule = [
  {path = "secret", hide = true}, {path = "conf/key", hide = true},
  {path = "locked", write = false}, {path = "locked/open", write = true}, {path = "ci/lock", write = false},
  {path = "**/*.small", max_size = "1KiB"}, {path = "capped", max_size = "1KiB"},
  {path = "logs", write = ["create"]}, {path = "edits", write = ["update"]},
]`

const classified = "classified"

var ruledFiles = files{
	"secret/a": classified, "conf/key": classified, "conf/plain": "plain", "locked/a": "fixed", "locked/open/a": "open", "ci/lock": "fixed",
	"free/a": "free", "big/a": strings.Repeat("x", 2000), "a.small": "small", "logs/a": "log", "edits/a": "edit",
}

// The ways in which the protocols refuse.
var (
	absent    = []string{"ENOENT", "NoSuchKey"}
	denied    = []string{"EACCES", "AccessDenied"}
	tooLarge  = []string{"EFBIG", "EntityTooLarge"}
	notADir   = []string{"ENOTDIR", "ENOENT", "NoSuchKey", "KeyConflict"}
	succeeded = []string{"<nil>"}
)

// ruleCase is what a client tries in a session of its own.
type ruleCase struct {
	// steps are commands and their paths, parted by semicolons. All but the last must succeed.
	steps   string
	want    []string // from the last
	s3      []string // in place of want, where S3 has other means
	only    string   // for `new --only`
	changes string   // `diff --name-status` afterwards, with spaces
	blamed  string   // the path for which commit exits 4
}

var ruleCases = []ruleCase{
	{steps: "read secret/a", want: absent},
	{steps: "read conf/plain; read conf/key", want: absent},
	{steps: "write conf/key", want: denied},
	{steps: "mkdir secret", want: denied},
	{steps: "rename conf/key stolen", want: absent},
	{steps: "rename free/a conf/key", want: denied},
	{steps: "remove conf/key", want: absent, s3: succeeded},

	{steps: "read locked/a; write locked/a", want: denied},
	{steps: "write locked/new", want: denied},
	{steps: "mkdir locked/new", want: denied},
	{steps: "remove locked/a", want: denied},
	{steps: "rename free/a locked/a", want: denied},
	{steps: "write locked/open/a", want: succeeded, changes: "M locked/open/a"},

	{steps: "mkdir capped; rename big/a capped/a", want: tooLarge},
	{steps: "rename big/a b.small", want: tooLarge},

	{steps: "write logs/b", want: succeeded, changes: "A logs/b"},
	{steps: "write logs/a", want: succeeded, changes: "M logs/a", blamed: "logs/a"},
	{steps: "remove logs/a", want: succeeded, changes: "D logs/a", blamed: "logs/a"},
	{steps: "write edits/b", want: succeeded, changes: "A edits/b", blamed: "edits/b"},
	{steps: "write edits/a~; rename edits/a~ edits/a", want: succeeded, changes: "M edits/a"},

	// S3 has no rename: its clients copy each object that they can see.
	{steps: "rename ci moved", want: denied, s3: absent},
	{steps: "rename conf moved", want: denied, s3: absent},
	{steps: "rename big capped", want: tooLarge, s3: absent},

	{steps: "link secret/a alias", want: absent},
	{steps: "link locked/a alias", want: denied},
	{steps: "link free/a locked/new", want: denied},
	{steps: "link big/a b.small", want: tooLarge},

	{steps: "symlink free locked/new", want: denied},
	{steps: "symlink secret door; read door/a", want: notADir, changes: "A door"},
	{steps: "symlink locked gate; write gate/a", want: notADir, changes: "A gate"},

	{steps: "read free/../secret/a", want: absent, s3: []string{"InvalidArgument"}},

	{only: "free", steps: "read free/a; write free/b", want: succeeded, changes: "A free/b"},
	{only: "free", steps: "read logs/a", want: absent},
	{only: "free", steps: "write new", want: denied},
	{only: "free", steps: "rename free/a moved", want: denied},
	{only: "conf", steps: "read conf/key", want: absent},
}

// serveRuled returns a server of ruledFiles, and its repository.
func serveRuled(t *testing.T) (*server, string) {
	repo, config := newRepo(t, ruledFiles), filepath.Join(tempDir(t), "wsfsd.toml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, ruledConfig, repo), 0o600))
	return serve(t, "--config", config), repo
}

// step runs one command. S3 has no links, so for it they are made over 9P.
func (s *server) step(client rig.Client, key rig.Access, words []string) error {
	linker := func() rig.Linker {
		if linker, ok := client.(rig.Linker); ok {
			return linker
		}
		return s.p9(key)
	}
	switch words[0] {
	case "read":
		_, err := client.ReadFile(words[1])
		return err
	case "write":
		return client.WriteFile(words[1], []byte("written"))
	case "mkdir":
		return client.Mkdir(words[1])
	case "remove":
		return client.Remove(words[1])
	case "rename":
		return client.Rename(words[1], words[2])
	case "link":
		return linker().Link(words[1], words[2])
	case "symlink":
		return linker().Symlink(words[1], words[2])
	}
	return fmt.Errorf("no such step: %q", words)
}

func TestRulesHoldOnEveryProtocol(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol rig.Protocol) {
		s, repo := serveRuled(t)
		start := testenv.Git(t, repo, "rev-parse", "main")
		for i, c := range ruleCases {
			t.Run(strings.TrimSpace(c.only+" "+c.steps), func(t *testing.T) {
				s, name := &server{s.Server, t}, fmt.Sprint("case-", i)
				args := []string{"new", name, "--at", start}
				if c.only != "" {
					args = append(args, "--only", c.only)
				}
				s.run(args...)
				key := s.access(name)
				client := s.dial(protocol, key)
				var err error
				for step := range strings.SplitSeq(c.steps, ";") {
					check(t, err)
					err = s.step(client, key, strings.Fields(step))
				}
				if protocol == rig.S3 && c.s3 != nil {
					c.want = c.s3
				}
				refused(t, "the last step", err, c.want...)
				equal(t, "the changes", strings.Join(strings.Fields(s.run("diff", name, "--name-status")), " "), c.changes)
				if c.blamed != "" {
					equal(t, "commit names "+c.blamed, strings.Contains(s.fails(4, "commit", name, "-m", "Try"), c.blamed), true)
				} else if c.changes != "" {
					s.run("commit", name, "-m", "Land")
				}
			})
		}
		equal(t, "all that landed", testenv.Git(t, repo, "diff", "--name-only", start, "main"), "door\nedits/a\nfree/b\ngate\nlocked/open/a\nlogs/b")
		equal(t, "the log names a rule", strings.Contains(s.Log(), "rule=locked"), true)
		equal(t, "the log shows a hidden path", strings.Contains(s.Log(), "secret/a"), false)
	})
}

func TestSizeCapHoldsThroughEveryName(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol rig.Protocol) {
		s, _ := serveRuled(t)
		key := s.access("main")
		client := s.dial(protocol, key)
		check(t, client.WriteFile("a.small", noise(1, 1024)))
		refused(t, "one byte more", client.WriteFile("a.small", noise(1, 1025)), tooLarge...)
		check(t, s.p9(key).Link("a.small", "alias"))
		if err := client.WriteFile("alias", noise(1, 1025)); protocol == rig.S3 {
			check(t, err) // a PUT makes a new file
		} else {
			refused(t, "through a hard link", err, tooLarge...)
		}
		equal(t, "within the cap", len(content(t, client, "a.small")) <= 1024, true)
	})
}

func TestGuessedInodeNumbersGetRoundNothing(t *testing.T) {
	t.Parallel()
	s, _ := serveRuled(t)
	s.run("new", "work", "--only", "{conf,locked,secret,free}")
	key := s.access("work")
	s3, client := s.s3(key), s.nfs(key)
	uploads := minio.Core{Client: s3.Client}
	id, err := uploads.NewMultipartUpload(t.Context(), s3.Bucket, "free/upload", minio.PutObjectOptions{})
	check(t, err)
	_, err = uploads.PutObjectPart(t.Context(), s3.Bucket, "free/upload", id, 1, strings.NewReader(classified), int64(len(classified)), minio.PutObjectPartOptions{})
	check(t, err)
	check(t, client.WriteFile("free/newest", []byte("newest")))
	newest, err := client.Lookup("free/newest")
	check(t, err)

	// A handle ends with the inode number. Try those of the commit, and those made just now.
	prefix, last := newest[:len(newest)-8], binary.BigEndian.Uint64(newest[len(newest)-8:])
	var read []string
	for i := range uint64(100) {
		for _, ino := range []uint64{i, last - i} {
			forged := binary.BigEndian.AppendUint64(slices.Clone(prefix), ino)
			if data, err := client.Read(forged); err == nil {
				read = append(read, string(data))
			}
			_ = client.Write(forged, []byte("forged")) // the diff shows which got through
		}
	}
	sameLines(t, "all that was read", read, []string{"plain", "fixed", "open", "free", "newest"})
	equal(t, "the changes", s.run("diff", "work", "--name-status"), "M\tconf/plain\nM\tfree/a\nA\tfree/newest\nM\tlocked/open/a")
	_, err = rig.DialP9(s.Listen.P9, key.Export+"/secret")
	refused(t, "attaching to a hidden directory", err, "ENOENT")
	_, err = rig.DialNFS(s.Listen.NFS, key.Export+"/secret")
	refused(t, "mounting a hidden directory", err, "ENOENT")
}

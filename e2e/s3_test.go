package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// localFiles returns the files below one of the site's folders, which need not exist.
func (s *s3Site) localFiles(folder string) map[string]fs.FileInfo {
	all := map[string]fs.FileInfo{}
	err := fs.WalkDir(os.DirFS(filepath.Join(s.dir, folder)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[path], err = entry.Info()
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		check(s.t, err)
	}
	return all
}

// writeLocal writes files to the folder up, with times that are well before any upload.
func (s *s3Site) writeLocal(tree files) {
	check(s.t, rig.WriteTree(filepath.Join(s.dir, "up"), tree))
	for name := range tree {
		check(s.t, os.Chtimes(filepath.Join(s.dir, "up", name), time.Time{}, time.Unix(1700000000, 123456789)))
	}
}

// s3Describe gives one line for each name, in order.
func s3Describe[V any](byName map[string]V, describe func(name string) string) string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		fmt.Fprintln(&lines, name, describe(name))
	}
	return lines.String()
}

func (tree files) s3Digests() string {
	return s3Describe(tree, func(name string) string { return digest([]byte(tree[name])) })
}

// remoteDigests describes the keys below a prefix by what NFS reads there.
func (s *s3Site) remoteDigests(prefix string) string {
	nfs := s.nfs(s.access("work"))
	return s3Describe(s.objects(prefix), func(name string) string { return digest([]byte(content(s.t, nfs, prefix+name))) })
}

func (s *s3Site) localDigests() string {
	return s3Describe(s.localFiles("down"), func(name string) string {
		data, err := os.ReadFile(filepath.Join(s.dir, "down", name))
		check(s.t, err)
		return digest(data)
	})
}

// versions changes if any of these files below a/ or down is written in any way.
func (s *s3Site) versions(tree files) string {
	nfs := s.nfs(s.access("work"))
	return s3Describe(tree, func(name string) string {
		handle, err := nfs.Lookup("a/" + name)
		check(s.t, err)
		remote, err := nfs.GetAttr(handle)
		check(s.t, err)
		var local unix.Stat_t
		check(s.t, unix.Stat(filepath.Join(s.dir, "down", name), &local))
		return fmt.Sprint(remote.Ino, remote.Ctime, local.Ino, local.Ctim)
	})
}

func TestS3ClientsRoundTripATree(t *testing.T) {
	t.Parallel()
	for _, tool := range s3Tools() {
		for _, scheme := range []string{"http", "https"} {
			t.Run(tool.name+"/"+scheme, func(t *testing.T) {
				t.Parallel()
				tool.need(t)
				s3RoundTrip(t, newS3Site(t, scheme, files{"base": "from the commit"}), tool)
			})
		}
	}
}

func s3RoundTrip(t *testing.T, s *s3Site, tool s3Tool) {
	stable := files{
		"empty": "", "two words.txt": "space", "1+1": "plus", "100%25 %.txt": "percent", "été/crème brûlée": "accents",
		"a-c/y": "first", "a.b": "second", "a/x": "third", "a0": "fourth", "deep/er/parts.bin": string(noise(1, 17<<20)),
	}
	tree := maps.Clone(stable)
	tree["edited"], tree["gone/soon"] = "before", "x"
	s.writeLocal(tree)
	tool.run(s, s3CopyUp)
	equal(t, "after the copy", s.remoteDigests("a/"), tree.s3Digests())
	if etag := s.objects("a/")["deep/er/parts.bin"].ETag; !strings.Contains(etag, "-") {
		t.Errorf("the large file was not sent in parts: %s", etag)
	}
	tool.run(s, s3SyncDown)
	equal(t, "downloaded", s.localDigests(), tree.s3Digests())

	before := s.versions(stable)
	tool.run(s, s3SyncDown)
	check(t, os.RemoveAll(filepath.Join(s.dir, "up", "gone")))
	delete(tree, "gone/soon")
	tree["edited"] = "afterwards"
	s.writeLocal(files{"edited": tree["edited"]})
	tool.run(s, s3SyncUp)
	equal(t, "after the sync", s.remoteDigests("a/"), tree.s3Digests())
	equal(t, "files that a second sync leaves alone", s.versions(stable), before)

	tool.run(s, s3Move)
	equal(t, "left by the move", s.remoteDigests("a/"), "")
	equal(t, "moved", s.remoteDigests("b/"), tree.s3Digests())
	tool.run(s, s3Remove)
	equal(t, "after the removal", s.remoteDigests(""), files{"base": "from the commit"}.s3Digests())
}

func TestS3SyncSeesAnEditThatKeepsTheSize(t *testing.T) {
	t.Parallel()
	for _, tool := range s3Tools() {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			tool.need(t)
			s := newS3Site(t, "http", files{"a/committed": "one"})
			check(t, s.s3(s.access("work")).WriteFile("a/uploaded", []byte("one")))
			nfs := s.nfs(s.access("work"))
			tool.run(s, s3SyncDown)
			for _, text := range []string{"two", "six"} {
				// S3's times are whole seconds, and some clients have nothing else to go by.
				time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(1010 * time.Millisecond)))
				tree := files{"committed": text, "uploaded": text}
				for name := range tree {
					handle, err := nfs.Lookup("a/" + name)
					check(t, err)
					check(t, nfs.Write(handle, []byte(text)))
				}
				tool.run(s, s3SyncDown)
				equal(t, "downloaded", s.localDigests(), tree.s3Digests())
			}
		})
	}
}

func TestS3UploadSurvivesACrashAndCountsTowardTheQuota(t *testing.T) {
	t.Parallel()
	s, _ := serveSession(t, files{"base": "x"}, "--quota", "16MiB")
	ctx, part := t.Context(), noise(1, 6<<20)
	client := func() minio.Core { return minio.Core{Client: s.s3(s.access("work")).Client} }
	send := func(id string, number int) (minio.CompletePart, error) {
		sent, err := client().PutObjectPart(ctx, "work", "big", id, number, bytes.NewReader(part), int64(len(part)), minio.PutObjectPartOptions{})
		return minio.CompletePart{PartNumber: number, ETag: sent.ETag}, err
	}
	begin := func() (id string, parts []minio.CompletePart) {
		id, err := client().NewMultipartUpload(ctx, "work", "big", minio.PutObjectOptions{ContentType: "a/b"})
		check(t, err)
		for number := range 2 {
			sent, err := send(id, number+1)
			check(t, err)
			parts = append(parts, sent)
			s.crash()
		}
		return id, parts
	}

	id, _ := begin()
	equal(t, "diff", s.run("diff", "work", "--name-status"), "")
	_, err := s.nfs(s.access("work")).Lookup("big")
	refused(t, "a mount's view of the upload", err, "ENOENT")
	refused(t, "a write past the quota", s.nfs(s.access("work")).WriteFile("other", part), "EDQUOT")
	check(t, s.nfs(s.access("work")).Remove("other"))
	check(t, client().AbortMultipartUpload(ctx, "work", "big", id))

	// The abort made room, and completing takes none although the parts fill most of the quota.
	id, parts := begin()
	_, err = client().CompleteMultipartUpload(ctx, "work", "big", id, parts, minio.PutObjectOptions{})
	check(t, err)
	s.crash()
	equal(t, "content", digest([]byte(content(t, s.nfs(s.access("work")), "big"))), digest(slices.Concat(part, part)))
	info, err := client().StatObject(ctx, "work", "big", minio.StatObjectOptions{})
	check(t, err)
	equal(t, "content type", info.ContentType, "a/b")
}

func TestS3ETagsOutlastCommitAndRestart(t *testing.T) {
	t.Parallel()
	s := newS3Site(t, "http", files{"base": "from the commit", "edited": "before"})
	s3, nfs := s.s3(s.access("work")), s.nfs(s.access("work"))
	original := s.objects("")["edited"].ETag
	check(t, nfs.WriteFile("edited", []byte("after!")))
	check(t, nfs.WriteFile("mounted", []byte("new")))
	check(t, s3.Rename("mounted", "dir/moved"))
	_, err := s3.PutObject(t.Context(), "work", "put", strings.NewReader("x"), 1, minio.PutObjectOptions{UserMetadata: map[string]string{"Colour": "red"}})
	check(t, err)
	if s.objects("")["edited"].ETag == original {
		t.Error("an edit kept the ETag")
	}
	describe := func() string {
		objects := s.objects("")
		return s3Describe(objects, func(key string) string {
			head, err := s.minio().StatObject(t.Context(), "work", key, minio.StatObjectOptions{})
			check(t, err)
			equal(t, "HEAD of "+key, head.ETag, objects[key].ETag)
			return fmt.Sprint(head.ETag, head.LastModified, head.UserMetadata)
		})
	}
	want := describe()
	s.crash()
	equal(t, "after a crash", describe(), want)
	s.run("commit", "work", "-m", "Add files")
	equal(t, "after a commit", describe(), want)
	check(t, s.Stop())
	check(t, s.Start())
	equal(t, "after a restart", describe(), want)
}

func TestS3AllKeyMakesSessionsAndNeverDiscardsWork(t *testing.T) {
	t.Parallel()
	s := newS3Site(t, "http", files{"dir/base": "from the commit"})
	accessKey, secretKey, _ := strings.Cut(s.sh("--all", `echo "$AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY"`), " ")
	all, err := rig.DialS3(s.Listen.S3, "fresh", accessKey, secretKey)
	check(t, err)
	defer all.Close()
	ctx := t.Context()
	create := func() { check(t, all.MakeBucket(ctx, "fresh", minio.MakeBucketOptions{})) }

	create()
	buckets, err := all.ListBuckets(ctx)
	check(t, err)
	var names []string
	for _, b := range buckets {
		names = append(names, b.Name)
	}
	equal(t, "buckets", strings.Join(names, " "), "fresh main work")
	refused(t, "a name with a dot", all.MakeBucket(ctx, "not.valid", minio.MakeBucketOptions{}), "InvalidBucketName")
	equal(t, "base file", content(t, all, "dir/base"), "from the commit")

	check(t, all.WriteFile("new/notes", []byte("work")))
	refused(t, "removing a bucket with work", all.RemoveBucket(ctx, "fresh"), "BucketNotEmpty")
	equal(t, "work", content(t, s.nfs(s.access("fresh")), "new/notes"), "work")
	check(t, all.Remove("new/notes"))
	check(t, all.RemoveBucket(ctx, "fresh"))
	s.fails(1, "access", "fresh")

	// This is what `aws s3 rb --force` does.
	create()
	check(t, all.WriteFile("new/notes", []byte("work")))
	for _, key := range []string{"dir/base", "new/notes"} {
		check(t, all.Remove(key))
	}
	check(t, all.RemoveBucket(ctx, "fresh"))
	equal(t, "another session", content(t, s.s3(s.access("work")), "dir/base"), "from the commit")
}

func TestS3WorkspaceRulesHold(t *testing.T) {
	t.Parallel()
	config := filepath.Join(tempDir(t), "wsfsd.toml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `
[workspace.app]
store = %q
rule = [{path = "locked/**", write = false}, {path = "secret/**", hide = true}, {path = "**/*.small", max_size = "1KiB"}]
`, newRepo(t, files{"locked/a": "fixed", "secret/a": "hidden"})), 0o600))
	s := &s3Site{server: serve(t, "--config", config)}
	s.run("new", "work")
	s3 := s.s3(s.access("work"))
	for _, key := range []string{"locked/a", "locked/new/b", "secret/a", "secret/new/b"} {
		refused(t, "writing "+key, s3.WriteFile(key, []byte("x")), "AccessDenied")
	}
	refused(t, "a file past its limit", s3.WriteFile("new/dir/a.small", noise(1, 2000)), "EntityTooLarge")
	refused(t, "deleting", s3.Remove("locked/a"), "AccessDenied")
	refused(t, "copying what is hidden", s3.Rename("secret/a", "stolen"), "NoSuchKey")
	equal(t, "keys", s.remoteDigests(""), files{"locked/a": "fixed"}.s3Digests())
}

func TestS3StreamsAndPresignedURLsOfAWSCLI(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "aws", "awscli")
	s := newS3Site(t, "http", files{"base": "x"})
	response, err := http.Get(s.sh("work", `echo piped | aws s3 cp - 's3://work/é +%'; aws s3 presign 's3://work/é +%'`))
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	equal(t, "body", string(body), "piped\n")
}

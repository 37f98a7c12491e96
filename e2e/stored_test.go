package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/remotetest"
)

// Each archive in testdata/stored holds a state directory and a bucket that a
// version of wsfsd wrote. Every later version must open them all, so add to
// them when a format changes, and never replace one.
var writeStored = flag.String("write-stored", "", "add an archive of this name to testdata/stored")

// remembered is what a client kept from when the archive was written.
type remembered struct {
	Key    rig.Access
	Handle rig.Handle // of kept.txt
	ETag   string     // of uploaded.json
}

func storedFiles() files {
	return files{"kept.txt": "kept\n", "dir/edited.txt": "before\n", "gone.txt": "gone\n"}
}

func TestWhatEarlierVersionsStoredOpens(t *testing.T) {
	s3 := remotetest.MinIO(t)
	if *writeStored != "" {
		writeArchive(t, bucketStore{s3, t, s3.URL + "/written"}, filepath.Join("testdata", "stored", *writeStored+".tar.gz"))
	}
	archives, err := filepath.Glob("testdata/stored/*.tar.gz")
	if check(t, err); len(archives) == 0 {
		t.Fatal("there is no archive")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			dir := tempDir(t)
			_, err := rig.Output(exec.Command("tar", "--no-same-owner", "-C", dir, "-xf", archive))
			check(t, err)
			checkStoredState(t, dir)
			checkStoredBucket(t, bucketStore{s3, t, s3.URL + "/" + filepath.Base(archive)}, os.DirFS(filepath.Join(dir, "bucket")))
		})
	}
}

func checkStoredState(t *testing.T, dir string) {
	var then remembered
	encoded, err := os.ReadFile(filepath.Join(dir, "remembered.json"))
	check(t, errors.Join(err, json.Unmarshal(encoded, &then)))
	s := serveWith(t, rig.ServerConfig{Dir: dir})

	kept, err := s.nfs(then.Key).Read(then.Handle)
	check(t, err)
	equal(t, "a file by its old handle", string(kept), "kept\n")
	object, err := s.s3(then.Key).StatObject(t.Context(), "work", "uploaded.json", minio.StatObjectOptions{})
	check(t, err)
	equal(t, "an object", object.ETag+" "+object.UserMetadata["Colour"], then.ETag+" green")
	equal(t, "the changes", s.run("diff", "work", "--name-status"), "A\tafter-snapshot.txt\nM\tdir/edited.txt\nD\tgone.txt\nA\tuploaded.json")
	equal(t, "the fork", content(t, s.p9(s.access("fork")), "dir/edited.txt"), "after\n")
	s.run("commit", "work", "-m", "Later")
	s.run("rollback", "work", "--to", "edited")
	equal(t, "the checkpoint", s.run("diff", "work", "--name-status"), "D\tafter-snapshot.txt\nA\tgone.txt\nD\tuploaded.json")
}

// client returns a client of the bucket, and the store's prefix in it.
func (b bucketStore) client() (*rig.S3Client, string) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(b.url, "s3://"), "/")
	client, err := rig.DialS3(strings.TrimPrefix(b.Direct.Endpoint, "http://"), bucket, os.Getenv(remotetest.AccessKeyEnv), os.Getenv(remotetest.SecretKeyEnv))
	check(b.t, err)
	b.t.Cleanup(func() { client.Close() })
	return client, prefix + "/"
}

func checkStoredBucket(t *testing.T, b bucketStore, objects fs.FS) {
	client, prefix := b.client()
	check(t, fs.WalkDir(objects, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(objects, name)
		return errors.Join(err, client.WriteFile(prefix+name, data))
	}))
	s := b.serve()
	for name, want := range storedFiles() {
		equal(t, name, content(t, s.p9(s.access("main")), name), want)
	}
}

func writeArchive(t *testing.T, b bucketStore, archive string) {
	dir := tempDir(t)
	b.run("import", newRepo(t, storedFiles()), b.url)
	client, prefix := b.client()
	for object := range client.ListObjects(t.Context(), client.Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		check(t, rig.WriteTree(dir, files{path.Join("bucket", strings.TrimPrefix(object.Key, prefix)): content(t, client, object.Key)}))
	}

	s := serveWith(t, rig.ServerConfig{Dir: dir})
	for name, text := range storedFiles() {
		check(t, s.s3(s.access("main")).WriteFile(name, []byte(text)))
	}
	s.run("commit", "main", "-m", "First")
	s.run("new", "work")
	then := remembered{Key: s.access("work")}
	work := s.nfs(then.Key)
	check(t, work.WriteFile("dir/edited.txt", []byte("after\n")))
	s.run("checkpoint", "work", "edited")
	s.run("fork", "work", "fork")
	check(t, work.Remove("gone.txt"))
	put, err := s.s3(then.Key).PutObject(t.Context(), "work", "uploaded.json", strings.NewReader("{}"), 2,
		minio.PutObjectOptions{UserMetadata: map[string]string{"Colour": "green"}})
	check(t, err)

	// Closing a session with some bytes brings on a snapshot.
	check(t, s.s3(s.access("main")).WriteFile("big", make([]byte, 1<<20)))
	s.run("close", "main", "--discard")
	for snapshot := []byte(nil); !bytes.Contains(snapshot, []byte("edited")); time.Sleep(100 * time.Millisecond) {
		snapshot, _ = os.ReadFile(filepath.Join(s.State(), "sessions", "snapshot"))
	}
	check(t, work.WriteFile("after-snapshot.txt", []byte("in the log\n")))
	then.ETag = put.ETag
	then.Handle, err = work.Lookup("kept.txt")
	encoded, encodeErr := json.Marshal(then)
	check(t, errors.Join(err, encodeErr, s.Stop(), os.MkdirAll(filepath.Dir(archive), 0o755), rig.WriteTree(dir, files{"remembered.json": string(encoded)})))
	_, err = rig.Output(exec.Command("tar", "--numeric-owner", "--exclude", "reserve", "-C", dir, "-czf", archive, "state", "bucket", "remembered.json"))
	check(t, err)
}

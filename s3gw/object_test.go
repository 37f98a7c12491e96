package s3gw

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/vfs"
)

func md5Tag(content string) string { return fmt.Sprintf(`"%x"`, md5.Sum([]byte(content))) }

func md5Base64(content string) string {
	sum := md5.Sum([]byte(content))
	return base64.StdEncoding.EncodeToString(sum[:])
}

func TestAwkwardKeysRoundTrip(t *testing.T) {
	f := newFixture(t)
	c := f.minio().Client
	for _, key := range []string{" a ", "a b+c", "100%", "%2F", "é/ü", "a?b#c", "<&>\"'", "tab\tline\n", `back\slash`, "...", strings.Repeat("n", 255)} {
		_, err := c.PutObject(t.Context(), "work", key, strings.NewReader(key), int64(len(key)), minio.PutObjectOptions{})
		check(t, err)
		stored, err := f.tree.ReadFile(key)
		check(t, err)
		equal(t, "content", string(stored), key)
		_, err = c.CopyObject(t.Context(), minio.CopyDestOptions{Bucket: "work", Object: "copy/" + key}, minio.CopySrcOptions{Bucket: "work", Object: key})
		check(t, err)
		var listed []string
		for o := range c.ListObjectsIter(t.Context(), "work", minio.ListObjectsOptions{Recursive: true}) {
			check(t, o.Err)
			listed = append(listed, strings.TrimPrefix(o.Key, "copy/"))
			check(t, c.RemoveObject(t.Context(), "work", o.Key, minio.RemoveObjectOptions{}))
		}
		equal(t, "listing", strings.Join(listed, "|"), key+"|"+key)
	}
	equal(t, "tree", f.paths(), "")
}

func TestKeysThatAreNotOnePathAreRefused(t *testing.T) {
	f := newFixture(t)
	f.put("ok", "x").is(200)
	for _, key := range []string{
		"/work//a", "a//b", "a//", "./a", "a/./b", "a/..", "../other/a", "%2E%2E/a", "a%00b",
		strings.Repeat("n", 256), "d/" + strings.Repeat("n", 256) + "/a", strings.Repeat("d/", 2048) + "a",
	} {
		f.put(key, "x").is(400)
		f.get(key).is(400)
		f.delete(key).is(400)
		f.put(key, "", "X-Amz-Copy-Source: work/ok").is(400)
		f.put("copy", "", "X-Amz-Copy-Source: work/"+strings.TrimPrefix(key, "/work/")).is(400)
		f.do(http.MethodPost, key+"?uploads", "").is(400)
	}
	// minio-go cannot sign such a path.
	f.put("copy", "", "X-Amz-Copy-Source: work/%FF").is(400)
	equal(t, "tree", f.paths(), "ok")
}

func TestFailedPutLeavesTheOldObjectWhole(t *testing.T) {
	f := newFixture(t)
	f.put("a", "old").is(200)
	for _, key := range []string{"a", "new/dir/a"} {
		for _, content := range []string{"new", noise(1, 3*blockSize)} {
			f.put(key, content, "Content-Md5: "+md5Base64("other")).fails(400, "BadDigest")
			f.put(key, content, "X-Amz-Content-Sha256: "+emptySHA256).fails(400, "XAmzContentSHA256Mismatch")
			for a := algorithmCRC32; a < algorithmCount; a++ {
				f.put(key, content, a.header()+": "+sumOf(a, "other")).fails(400, "BadDigest")
			}
			f.breakOffPut(key, content)
		}
		f.put(key, "new", "Content-Md5: short").fails(400, "InvalidDigest")
		f.put(key, "new", "X-Amz-Meta-Big: "+strings.Repeat("x", maxMetadataBytes)).fails(400, "MetadataTooLarge")
		for errno, want := range map[syscall.Errno]*apiError{
			syscall.EACCES: errAccessDenied, syscall.EFBIG: errTooLarge, syscall.ENOSPC: errDiskFull, syscall.EDQUOT: errQuota, syscall.EIO: errInternal,
		} {
			f.fs.onLink(func() error { return errno })
			f.put(key, "new").fails(want.status, want.code)
		}
	}
	f.get("a").gives("old")
	equal(t, "tree", f.paths(), "a")
}

// breakOffPut sends all of a PUT but its last byte, and waits for the answer.
func (f *fixture) breakOffPut(key, content string) {
	var raw strings.Builder
	check(f.t, f.sign(f.unsigned(http.MethodPut, key, content)).Write(&raw))
	conn, err := net.Dial("tcp", f.addr)
	check(f.t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, raw.String()[:raw.Len()-1])
	check(f.t, err)
	check(f.t, conn.(*net.TCPConn).CloseWrite())
	response, err := io.ReadAll(conn)
	check(f.t, err)
	if !strings.Contains(string(response), "IncompleteBody") {
		f.t.Errorf("response: %s", response)
	}
}

func TestFileAndDirectoryCannotShareAName(t *testing.T) {
	f := newFixture(t)
	f.put("a", "file").is(200)
	f.put("a/b", "x").fails(409, "KeyConflict")
	f.put("a/", "").fails(409, "KeyConflict")
	f.put("c/d", "nested").is(200)
	f.put("c", "x").fails(409, "KeyConflict")
	f.get("c").fails(404, "NoSuchKey")
	f.get("a/").fails(404, "NoSuchKey")
	f.delete("c").is(204)
	f.delete("a/").is(204)
	equal(t, "tree", f.paths(), "a c/ c/d")
}

func TestKeyEndingInSlashIsADirectory(t *testing.T) {
	f := newFixture(t)
	f.put("d/", "content").fails(400, "InvalidArgument")
	f.put("d/", "", "Content-Type: application/x-directory").is(200)
	f.put("d/", "", "If-None-Match: *").is(412)
	f.put("d/a", "x").is(200)
	f.get("d/").gives("").has("Content-Type", "application/x-directory").has("ETag", md5Tag(""))
	f.delete("d/a").is(204)
	equal(t, "after its last child", f.paths(), "d/")

	f.put("d/a", "x").is(200)
	f.delete("d/").is(204)
	f.get("d/").is(404)
	f.get("d/a").gives("x")
	f.delete("d/a").is(204)
	equal(t, "after both", f.paths(), "")
}

func TestOnlyImpliedDirectoriesArePruned(t *testing.T) {
	f := newFixture(t)
	_, err := f.tree.MkdirAll("mounted", 0o755)
	check(t, err)
	f.put("mounted/implied/deeper/a", "x").is(200)
	f.delete("mounted/implied/deeper/a").is(204)
	equal(t, "tree", f.paths(), "mounted/")
}

func TestPutLandsWhileItsDirectoryIsPruned(t *testing.T) {
	f := newFixture(t)
	f.put("p/q/last", "x").is(200)
	f.fs.onLink(func() error {
		f.delete("p/q/last").is(204)
		return nil
	})
	f.put("p/q/new", "lands").is(200)
	equal(t, "tree", f.paths(), "p/ p/q/ p/q/new")
	f.delete("p/q/new").is(204)

	var clients sync.WaitGroup
	for _, key := range []string{"p/q/a", "p/q/b", "p/q/r/c", "p/q/"} {
		clients.Go(func() {
			for range 100 {
				f.put(key, "").is(200)
				f.head(key).is(200)
				f.delete(key).is(204)
			}
		})
	}
	clients.Wait()
	equal(t, "after the race", f.paths(), "")
}

func TestConditionalWritesHaveOneWinner(t *testing.T) {
	f := newFixture(t)
	f.put("lock", "x", "If-Match: *").fails(404, "NoSuchKey")
	condition := "If-None-Match: *"
	for round := range 20 {
		var clients sync.WaitGroup
		var winners atomic.Int32
		var winner atomic.Value
		for i := range 8 {
			clients.Go(func() {
				content := fmt.Sprint(round, i)
				if a := f.put("lock", content, condition); a.status == 200 {
					winners.Add(1)
					winner.Store(content)
				} else {
					a.fails(412, "PreconditionFailed")
				}
			})
		}
		clients.Wait()
		equal(t, "winners", winners.Load(), 1)
		condition = "If-Match: " + f.get("lock").gives(winner.Load().(string)).etag()
	}

	f.fs.onLink(func() error {
		f.edit("lock", "from a mount")
		return nil
	})
	f.put("lock", "late", condition).fails(412, "PreconditionFailed")
	f.delete("lock", condition).fails(412, "PreconditionFailed")
	f.delete("lock", "If-Match: "+f.get("lock").gives("from a mount").etag()).is(204)
}

func TestSymlinksAreNeverFollowed(t *testing.T) {
	f := newFixture(t)
	f.put("dir/a", "x").is(200)
	for name, target := range map[string]string{"out": "/etc", "up": "..", "in": "dir", "file": "dir/a"} {
		check(t, f.tree.Symlink(target, name))
		for _, key := range []string{name, name + "/", name + "/a", name + "/passwd"} {
			f.get(key).fails(404, "NoSuchKey")
			f.put("copy", "", "X-Amz-Copy-Source: work/"+key).fails(404, "NoSuchKey")
			f.put(key, "").fails(409, "KeyConflict")
			f.delete(key).is(204)
		}
		equal(t, "keys below "+name, f.listAll(name+"/", "", "", 10), "")
	}
	equal(t, "tree", f.paths(), "dir/ dir/a file in out up")
}

func TestRangesAndConditionalReads(t *testing.T) {
	f := newFixture(t)
	etag := f.put("a", "0123456789", "X-Amz-Meta-Mtime: 1000000000").is(200).etag()
	for spec, want := range map[string]string{"2-4": "2-4", "7-": "7-9", "-3": "7-9", "-30": "0-9", "8-99999999999999999999": "8-9"} {
		f.get("a", "Range: bytes="+spec).is(206).has("Content-Range", "bytes "+want+"/10").gives("0123456789"[want[0]-'0' : want[2]-'0'+1])
	}
	for _, spec := range []string{"10-", "-0"} {
		f.get("a", "Range: bytes="+spec).has("Content-Range", "bytes */10").fails(416, "InvalidRange")
	}
	const before, at = "Sun, 09 Sep 2001 01:46:39 GMT", "Sun, 09 Sep 2001 01:46:40 GMT"
	for headers, status := range map[string]int{
		"Range: bytes=4-2": 200, "Range: bytes=0-1,3-4": 200,
		"Range: bytes=0-1|If-Range: " + etag: 206, "Range: bytes=0-1|If-Range: " + before: 200,
		`If-Match: "x", ` + etag: 200, `If-Match: "x"`: 412, "If-None-Match: " + etag: 304, `If-None-Match: "x"`: 200,
		"If-Modified-Since: " + at: 304, "If-Modified-Since: " + before: 200,
		"If-Unmodified-Since: " + at: 200, "If-Unmodified-Since: " + before: 412,
		"If-Match: *|If-Unmodified-Since: " + before: 200, `If-None-Match: "x"|If-Modified-Since: ` + at: 200,
	} {
		equal(t, headers, f.get("a", strings.Split(headers, "|")...).status, status)
		equal(t, "HEAD "+headers, f.head("a", strings.Split(headers, "|")...).status, status)
	}
}

func TestServedContentCannotActAsAPage(t *testing.T) {
	f := newFixture(t)
	check(t, f.tree.WriteFile("page.html", []byte("<script>"), 0o644))
	f.get("page.html?response-content-security-policy=none&response-content-disposition=a%0D%0ASet-Cookie:%20b").
		has("Content-Type", "text/html; charset=utf-8").has("Set-Cookie", "").
		has("Content-Security-Policy", "sandbox").has("X-Content-Type-Options", "nosniff")
}

func TestOverwriteKeepsModeAndOwner(t *testing.T) {
	f := newFixture(t)
	f.put("run", "old").is(200)
	owner := vfs.Owner{UID: 7, GID: 8}
	f.setAttr("run", vfs.SetAttr{Fields: vfs.FieldMode | vfs.FieldUID | vfs.FieldGID, Mode: 0o4750, Owner: owner})
	f.put("run", "new").is(200)
	equal(t, "mode", f.stat("run").Mode.Perm(), 0o750)
	equal(t, "owner", f.stat("run").Owner, owner)
}

func TestSuccessFollowsASync(t *testing.T) {
	f := newFixture(t)
	synced := func(a answer) {
		t.Helper()
		if a.status/100 != 2 || f.fs.unsynced.Load() {
			t.Errorf("%s: status %d, unsynced %v", a.what, a.status, f.fs.unsynced.Load())
		}
	}
	synced(f.put("a", "x"))
	synced(f.put("b", "", "X-Amz-Copy-Source: work/a"))
	synced(f.delete("a"))
	synced(f.do(http.MethodPost, "?delete", "<Delete><Object><Key>b</Key></Object></Delete>"))
	id := f.beginUpload("c")
	synced(f.put("c?partNumber=1&uploadId="+id, "x"))
	synced(f.completeUpload("c", id, md5Tag("x")))
}

func TestDeleteObjectsReportsEachKey(t *testing.T) {
	f := newFixture(t)
	f.put("d/a", "x").is(200)
	f.put("b", "x").is(200)
	result := decode[struct{ Deleted, Error []struct{ Key, Code string } }](f.do(http.MethodPost, "?delete", `<Delete>
		<Object><Key>d/a</Key></Object><Object><Key>absent</Key></Object>
		<Object><Key>./b</Key></Object><Object><Key>b</Key><ETag>other</ETag></Object></Delete>`).is(200))
	equal(t, "result", fmt.Sprint(result), "{[{d/a } {absent }] [{./b InvalidArgument} {b PreconditionFailed}]}")
	one := "<Object><Key>b</Key></Object>"
	f.do(http.MethodPost, "?delete", "<Delete>"+strings.Repeat(one, 1001)+"</Delete>").fails(400, "MalformedXML")
	f.do(http.MethodPost, "?delete", "<Delete>"+one).fails(400, "MalformedXML")
	f.do(http.MethodPost, "?delete", "<Delete>"+one+"</Delete>", "Content-Md5: "+md5Base64("")).fails(400, "BadDigest")
	equal(t, "tree", f.paths(), "b")
}

func TestMetadataLastsWithTheFile(t *testing.T) {
	f := newFixture(t)
	const enabled = "X-Amz-Checksum-Mode: ENABLED"
	sum := sumOf(algorithmCRC64NVME, "old")
	etag := f.put("a", "old", "Content-Type: a/b", "X-Amz-Meta-Colour: red", "X-Amz-Checksum-Crc64nvme: "+sum,
		"X-Amz-Meta-Md5chksum: "+md5Base64("old"), "Content-Encoding: gzip").is(200).etag()
	check(t, f.tree.Rename("a", "b"))
	f.head("b", enabled).has("ETag", etag).has("X-Amz-Checksum-Crc64nvme", sum).has("Content-Encoding", "gzip")
	f.get("b", enabled, "Range: bytes=0-0").has("X-Amz-Checksum-Crc64nvme", "")

	f.edit("b", "new")
	edited := f.get("b", enabled).gives("new").has("Content-Type", "a/b").has("X-Amz-Meta-Colour", "red").
		has("X-Amz-Checksum-Crc64nvme", "").has("X-Amz-Meta-Md5chksum", "").has("Content-Encoding", "").etag()
	if edited == etag || !strings.HasSuffix(edited, `-1"`) {
		t.Errorf("ETag after an edit: %s", edited)
	}

	ino := f.stat("b").Ino
	f.put("b", "", "X-Amz-Copy-Source: /work/b").fails(400, "InvalidRequest")
	f.put("b", "", "X-Amz-Copy-Source: /work/b", "X-Amz-Metadata-Directive: REPLACE", "X-Amz-Meta-Size: big").is(200)
	f.head("b").has("ETag", edited).has("X-Amz-Meta-Size", "big").has("X-Amz-Meta-Colour", "")
	equal(t, "inode", f.stat("b").Ino, ino)
}

func TestPlainPutStoresNoMetadata(t *testing.T) {
	f := newFixture(t)
	f.put("a", "x", "Content-Type: application/octet-stream", "X-Amz-Meta-Mtime: 12.5").is(200)
	xattrs, err := f.fs.Xattrs(&f.tree.Caller, f.stat("a").Ino, nil)
	check(t, err)
	equal(t, "extended attributes", len(xattrs), 0)
	f.head("a").has("Content-Type", "application/octet-stream")
}

func TestMtimeMapsBothWays(t *testing.T) {
	f := newFixture(t)
	const header = "X-Amz-Meta-Mtime"
	for text, want := range map[string]vfs.Time{
		"1700000000.000000123": 1700000000_000000123, "17": 17e9, "1.50": 15e8, "-0.25": -25e7, "1970-01-01T00:00:03Z": 3e9,
	} {
		f.put("a", "x", header+": "+text).is(200)
		equal(t, text, f.stat("a").Mtime, want)
		f.put("copy", "", "X-Amz-Copy-Source: work/a").is(200)
		f.head("copy").has(header, text)
		f.setAttr("a", vfs.SetAttr{Fields: vfs.FieldMtime, Mtime: 5e9})
		f.head("a").has(header, "5").has("Last-Modified", "Thu, 01 Jan 1970 00:00:05 GMT")
	}
	f.put("a", "x", header+": tea time").is(200)
	f.head("a").has(header, "tea time")

	f.put("a", "x").is(200)
	f.head("a").has(header, "")
	f.setAttr("a", vfs.SetAttr{Fields: vfs.FieldMtime | vfs.FieldAtime, Mtime: vfs.Time(time.Minute), Atime: vfs.Time(time.Minute)})
	f.head("a").has(header, "60")
}

func TestCopyOverAFileLooksNewToABuild(t *testing.T) {
	f := newFixture(t)
	check(t, f.tree.WriteFile("template", []byte("x"), 0o644))
	f.setAttr("template", vfs.SetAttr{Fields: vfs.FieldMtime, Mtime: 5e9})
	f.put("copy", "", "X-Amz-Copy-Source: work/template").is(200)
	equal(t, "mtime of a new key", f.stat("copy").Mtime, 5e9)
	f.put("copy", "", "X-Amz-Copy-Source: work/template").is(200)
	if mtime := f.stat("copy").Mtime; mtime < f.stat("template").Ctime {
		t.Errorf("mtime after an overwrite: %v", mtime.Time())
	}
}

func TestOnlyClientsThatNeedAnMD5MakeHeadRead(t *testing.T) {
	f := newFixture(t)
	f.put("a", "old").is(200)
	for _, content := range []string{"one", "two"} {
		f.edit("a", content)
		f.fs.read.Store(0)
		f.head("a", "User-Agent: aws-cli/2").has("X-Amz-Meta-Md5chksum", "")
		f.get("?list-type=2", "User-Agent: rclone/v1").is(200)
		equal(t, "bytes read", f.fs.read.Load(), 0)

		f.head("a", "User-Agent: rclone/v1").has("X-Amz-Meta-Md5chksum", md5Base64(content))
		f.head("a", "User-Agent: ", "Accept-Encoding: identity").has("X-Amz-Meta-S3cmd-Attrs", "md5:"+strings.Trim(md5Tag(content), `"`))
		equal(t, "bytes read for both", f.fs.read.Load(), 3)
	}
}

package s3gw

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/vfs/vfstest"
)

// testAdmin keeps buckets in memory. Any file counts as work.
type testAdmin struct {
	key     vfs.Credentials
	mu      sync.Mutex
	buckets map[string]*vfs.Export
}

func newTestAdmin() *testAdmin {
	return &testAdmin{key: vfs.NewKey().Credentials(""), buckets: map[string]*vfs.Export{}}
}

func (a *testAdmin) Credentials() vfs.Credentials { return a.key }

func (a *testAdmin) add(e *vfs.Export) (added bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if added = a.buckets[e.Name] == nil; added {
		a.buckets[e.Name] = e
	}
	return added
}

func (a *testAdmin) Buckets() (all []Bucket) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(a.buckets)) {
		all = append(all, Bucket{Name: name})
	}
	return all
}

func (a *testAdmin) Bucket(name string) (*vfs.Export, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.buckets[name], a.buckets[name] != nil
}

func (a *testAdmin) CreateBucket(_ context.Context, name string) error {
	if len(name) < 3 {
		return fs.ErrInvalid
	}
	if !a.add(vfstest.Export(name, vfstest.NewModel())) {
		return fs.ErrExist
	}
	return nil
}

func (a *testAdmin) DeleteBucket(_ context.Context, name string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for range newBucket(a.buckets[name]).entries(vfs.Root, vfs.NamesOnly) {
		return syscall.ENOTEMPTY
	}
	delete(a.buckets, name)
	return nil
}

func bucketNames(a answer) string {
	doc := decode[struct {
		Names             []string `xml:"Buckets>Bucket>Name"`
		ContinuationToken string
	}](a.is(200))
	return fmt.Sprint(doc.Names, doc.ContinuationToken)
}

func TestAdminKeyMakesListsAndRemovesBuckets(t *testing.T) {
	f := newFixture(t)
	all := f.as(f.admin.key)
	all.get("/new").fails(404, "NoSuchBucket")
	all.put("/x", "").fails(400, "InvalidBucketName")
	all.put("/new", "").is(200)
	all.put("/new/dir/a", "kept").is(200)
	all.put("/new/", "").is(200)
	all.put("/work/copy", "", "X-Amz-Copy-Source: new/dir/a").is(200)
	f.get("copy").gives("kept")

	equal(t, "all", bucketNames(all.get("/")), "[new work]")
	equal(t, "first page", bucketNames(all.get("/?max-buckets=1")), "[new]new")
	equal(t, "second page", bucketNames(all.get("/?max-buckets=1&continuation-token=new")), "[work]")
	equal(t, "by prefix", bucketNames(all.get("/?prefix=w")), "[work]")

	all.delete("/new").fails(409, "BucketNotEmpty")
	all.delete("/new/dir/a").is(204)
	all.delete("/new").is(204)
	all.head("/new").is(404)
}

func TestKeyShowsNothingOfOtherBuckets(t *testing.T) {
	f := newFixture(t)
	f.as(f.export("other", vfstest.NewModel())).put("/other/secret", "x").is(200)
	equal(t, "buckets", bucketNames(f.get("/")), "[work]")
	for _, name := range []string{"/other", "/absent"} {
		for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodDelete} {
			f.do(method, name, "").fails(403, "AccessDenied")
			f.do(method, name+"/secret", "").fails(403, "AccessDenied")
		}
		f.put("stolen", "", "X-Amz-Copy-Source: "+name+"/secret").fails(403, "AccessDenied")
	}
	f.put("/work", "").is(200)
	f.head("/work/").is(200)
	f.delete("/work").fails(403, "AccessDenied")

	f.fs.withdrawn.Store(true)
	f.get("/").fails(403, "InvalidAccessKeyId")
	f.get("/work").fails(403, "InvalidAccessKeyId")
	f.as(f.admin.key).get("/work").fails(404, "NoSuchBucket")
}

func TestReadOnlyKeyChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.put("a", "old").is(200)
	upload := "a?uploadId=" + f.beginUpload("a")
	reader := f.as(f.export("work", vfs.ReadOnly(f.fs)))
	reader.get("a").gives("old")
	for _, a := range []answer{
		reader.put("a", "new"), reader.put("d/", ""), reader.delete("a"), reader.delete("absent"),
		reader.put("b", "", "X-Amz-Copy-Source: work/a"), reader.put(upload+"&partNumber=1", "x"), reader.delete(upload),
		reader.do(http.MethodPost, "a?uploads", ""), reader.do(http.MethodPost, "?delete", "<Delete><Object><Key>a</Key></Object></Delete>"),
	} {
		a.fails(403, "AccessDenied")
	}
	equal(t, "tree", f.paths(), "a")
}

func TestFixedAnswers(t *testing.T) {
	f := newFixture(t)
	f.put("a", "x").is(200)
	for target, want := range map[string]string{
		"?location": "<LocationConstraint", "?versioning": "<VersioningConfiguration", "?acl": "FULL_CONTROL",
		"a?acl": "FULL_CONTROL", "a?tagging": "<TagSet></TagSet>", "a?versionId=null&cache-buster=1": "x",
	} {
		if body := f.get(target).is(200).body; !strings.Contains(body, want) {
			t.Errorf("%s: %s", target, body)
		}
	}
	for target, code := range map[string]string{
		"?tagging": "NoSuchTagSet", "?policy": "NoSuchBucketPolicy", "?cors": "NoSuchCORSConfiguration",
		"b?acl": "NoSuchKey", "b?tagging": "NoSuchKey", "a?versionId=3": "NoSuchVersion",
	} {
		f.get(target).fails(404, code)
	}
	acl := f.get("a?acl").body
	f.put("a?acl", acl).is(200)
	f.put("a?acl", "", "X-Amz-Acl: private").is(200)
	f.put("a?acl", strings.Replace(acl, "<ID>wsfsd", "<ID>other", 2)).fails(501, "NotImplemented")
	equal(t, "ACL reads", f.gateway.Stats().Requests["GetObjectAcl"], 3)
}

func TestWhatIsLackingNeverReachesTheObject(t *testing.T) {
	f := newFixture(t)
	f.put("a", "old").is(200)
	all := f.as(f.admin.key)
	for _, subresource := range []string{"tagging", "retention", "legal-hold", "policy", "cors", "renameObject", "fromTheFuture=1", "partNumber=1", "uploads", "acl&tagging"} {
		for _, target := range []string{"a?", "?"} {
			all.put(target+subresource, "new").fails(501, "NotImplemented")
			all.delete(target+subresource).fails(501, "NotImplemented")
		}
	}
	f.get("a?torrent").fails(501, "NotImplemented")
	for _, header := range []string{
		"X-Amz-Acl: public-read", "X-Amz-Tagging: a=b", "X-Amz-Write-Offset-Bytes: 3", "X-Amz-Checksum-Xxhash3: AAAA",
		"X-Amz-Server-Side-Encryption-Customer-Algorithm: AES256", "X-Amz-Object-Lock-Mode: COMPLIANCE",
	} {
		f.put("a", "new", header).fails(501, "NotImplemented")
	}
	f.get("a").gives("old")
	f.put("a", "new", "X-Amz-Something-New: 1", "X-Amz-Storage-Class: STANDARD").is(200)
}

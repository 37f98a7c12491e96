package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// altered returns secret with another last character.
func altered(secret string) string {
	if rest, ok := strings.CutSuffix(secret, "0"); ok {
		return rest + "1"
	}
	return secret[:len(secret)-1] + "0"
}

// opensNothing checks that a key can neither read nor write.
func opensNothing(s *server, protocol rig.Protocol, what string, key rig.Access) {
	s.t.Helper()
	refusals := []string{"EACCES", "EPERM", "ENOENT", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"}
	client, err := s.Dial(protocol, key)
	if protocol != rig.S3 { // the others show their key on connecting
		refused(s.t, what, err, refusals...)
		return
	}
	check(s.t, err)
	defer client.Close()
	_, err = client.ReadFile("file")
	refused(s.t, "read with "+what, err, refusals...)
	refused(s.t, "write with "+what, client.WriteFile("file", []byte("intruder")), refusals...)
}

func TestWrongKeysAreRefused(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol rig.Protocol) {
		s, _ := serveSession(t, files{"file": "base"})
		s.run("new", "other")
		work, other := s.access("work"), s.access("other")
		for what, spoil := range map[string]func(*rig.Access){
			"a wrong secret": func(k *rig.Access) { k.Export, k.S3.SecretKey = altered(k.Export), altered(k.S3.SecretKey) },
			"only the name":  func(k *rig.Access) { k.Export, k.S3.AccessKey, k.S3.SecretKey = "/work", "work", "work" },
			"no key":         func(k *rig.Access) { k.Export, k.S3.AccessKey, k.S3.SecretKey = "/", "", "" },
			"another session's key": func(k *rig.Access) {
				k.Export = strings.Replace(other.Export, "other", "work", 1)
				k.S3.AccessKey, k.S3.SecretKey = other.S3.AccessKey, other.S3.SecretKey
			},
			"a path from another session": func(k *rig.Access) { k.Export, k.S3.SecretKey = other.Export+"/../work", other.S3.SecretKey },
		} {
			key := work
			spoil(&key)
			opensNothing(s, protocol, what, key)
		}
		equal(t, "the file", content(t, s.dial(protocol, work), "file"), "base")
	})
}

func TestDamagedHandleReadsNothing(t *testing.T) {
	t.Parallel()
	s, _ := serveSession(t, files{"file": "base"})
	s.run("new", "other")
	check(t, s.nfs(s.access("other")).WriteFile("file", []byte("private")))
	client := s.nfs(s.access("work"))
	handle, err := client.Lookup("file")
	check(t, err)
	for bit := range 8 * len(handle) {
		damaged := slices.Clone(handle)
		damaged[bit/8] ^= 1 << (bit % 8)
		if data, err := client.Read(damaged); err == nil {
			t.Errorf("with bit %d changed the handle reads %q", bit, data)
		}
	}
}

func TestMountWithWrongKeyFails(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"file": "base"})
		s.run("new", "other")
		m, export := g.mount(s, kind, "work"), s.access("work").Export
		m.unmount()
		for _, wrong := range []string{altered(export), strings.Replace(s.access("other").Export, "other", "work", 1)} {
			m.run("refused 'denied|not permitted' bash -c " + rig.Quote(strings.ReplaceAll(m.line, export, wrong)))
		}
		m.prints(m.line+"; cat "+m.dir+"/file", "base")
	})
}

// readOnlyWays are the three places that can make a view read-only.
var readOnlyWays = map[string]struct{ serve, session, key []string }{
	"key":     {key: []string{"--read-only"}},
	"session": {session: []string{"--read-only"}},
	"server":  {serve: []string{"--read-only"}},
}

func TestReadOnlyRefusesClients(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol rig.Protocol) {
		repo := newRepo(t, files{"file": "base"})
		for name, way := range readOnlyWays {
			s := serve(t, append([]string{repo}, way.serve...)...)
			s.run(append([]string{"new", "work"}, way.session...)...)
			client := s.dial(protocol, s.access("work", way.key...))
			for what, err := range map[string]error{
				"overwrite": client.WriteFile("file", []byte("edit")),
				"create":    client.WriteFile("new", []byte("new")),
				"mkdir":     client.Mkdir("dir"),
				"rename":    client.Rename("file", "moved"),
				"remove":    client.Remove("file"),
			} {
				refused(t, what+" with a read-only "+name, err, "EROFS", "AccessDenied")
			}
			equal(t, "the file", content(t, client, "file"), "base")
			equal(t, "the diff", s.run("diff", "work"), "")
		}
	})
}

func TestReadOnlyKeyRefusesGuestThatRemountsWritable(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"file": "base", "dir/file": "base"})
		m := g.mount(s, kind, "work", "--read-only")
		m.run("mount --internal-only --options-mode ignore -o remount,rw " + m.dir + "; findmnt -no VFS-OPTIONS . | grep -q ^rw")
		for _, write := range []string{
			"echo edit >file", "echo edit >>file", "echo new >new", "truncate -s 1 file", "touch file", "chmod +x file", "chown 1 file",
			"mkdir new", "mkfifo new", "ln file new", "ln -s file new", "mv file new", "rm -f file", "rm -rf dir",
		} {
			m.run("refused 'Read-only|Permission denied' bash -c " + rig.Quote(write))
		}
		m.prints("cat file", "base")
		equal(t, "the diff", s.run("diff", "work"), "")
	})
}

func TestRotateCutsOffClients(t *testing.T) {
	t.Parallel()
	s, _ := serveSession(t, files{"file": "base"})
	old, oldReadOnly := s.access("work"), s.access("work", "--read-only")

	_, fid, err := s.p9(old).Root.Walk([]string{"file"})
	check(t, err)
	_, _, err = fid.Open(p9.ReadWrite)
	check(t, err)
	nfs := s.nfs(old)
	handle, err := nfs.Lookup("file")
	check(t, err)
	url, err := s.s3(old).PresignedGetObject(t.Context(), "work", "file", time.Hour, nil)
	check(t, err)
	presigned := func() int {
		response, err := http.Get(url.String())
		check(t, err)
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		check(t, err)
		return response.StatusCode
	}
	equal(t, "the presigned URL at first", presigned(), http.StatusOK)

	fresh := s.access("work", "--rotate")

	_, err = fid.ReadAt(make([]byte, 4), 0)
	refused(t, "read from an old fid", rig.P9Errno(err), "ESTALE")
	_, err = fid.WriteAt([]byte("edit"), 0)
	refused(t, "write to an old fid", rig.P9Errno(err), "ESTALE")
	_, err = nfs.Read(handle)
	refused(t, "read from an old handle", err, "ESTALE")
	refused(t, "write to an old handle", nfs.Write(handle, []byte("edit")), "ESTALE")

	for range 2 {
		equal(t, "the presigned URL", presigned(), http.StatusForbidden)
		for _, protocol := range protocols {
			opensNothing(s, protocol, "the old key", old)
			opensNothing(s, protocol, "the old read-only key", oldReadOnly)
			equal(t, "the file with the new key", content(t, s.dial(protocol, fresh), "file"), "base")
		}
		s.crash()
	}
}

func TestRotateCutsOffLiveMount(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"file": "base", "held": "base", "f": ""})
		m := g.mount(s, kind, "work")
		m.prints("cat file; exec 3<>held", "base")
		m.prints(holdLock, "locked")
		s.run("access", "work", "--rotate")
		m.run(`refused Stale cat file; refused Stale touch new
			refused Stale bash -c 'dd if=/dev/zero count=1 conv=fsync >&3'
			exec 3>&-`)
		g.mount(s, kind, "work").prints(lockIsFree+"; cat file held", "basebase")
		m.run(releaseLock)
		equal(t, "the diff", s.run("diff", "work"), "")
	})
}

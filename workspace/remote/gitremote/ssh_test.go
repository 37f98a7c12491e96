package gitremote

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

func newKey(t *testing.T) (ssh.Signer, []byte) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	return signer, pem.EncodeToMemory(block)
}

// serveSSH runs commands with a shell, as sshd does, and returns its address.
func serveSSH(t *testing.T, host ssh.Signer, user ssh.PublicKey) string {
	config := &ssh.ServerConfig{PublicKeyCallback: func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if c.User() != "me" || !bytes.Equal(key.Marshal(), user.Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() { l.Close(); running.Wait() })
	running.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			running.Go(func() {
				defer conn.Close()
				if _, channels, _, err := ssh.NewServerConn(conn, config); err == nil {
					for c := range channels {
						runCommand(c)
					}
				}
			})
		}
	})
	return l.Addr().String()
}

func runCommand(c ssh.NewChannel) {
	channel, requests, err := c.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	var payload struct{ Command string }
	if req := <-requests; req == nil || ssh.Unmarshal(req.Payload, &payload) != nil || req.Reply(true, nil) != nil {
		return
	}
	cmd := exec.Command("sh", "-c", payload.Command)
	cmd.Env, cmd.Stdout, cmd.Stderr = testenv.GitEnv(), channel, channel.Stderr()
	stdin, _ := cmd.StdinPipe()
	go func() { _, _ = io.Copy(stdin, channel); stdin.Close() }()
	_ = cmd.Run()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(cmd.ProcessState.ExitCode())}))
}

func TestSSH(t *testing.T) {
	testenv.Need(t, "git", "git")
	home := t.TempDir()
	hostKey, _ := newKey(t)
	userKey, userFile := newKey(t)
	address, dir := serveSSH(t, hostKey, userKey.PublicKey()), filepath.Join(home, "it's; $a repo!")
	write := func(name, content string) {
		must(t, os.WriteFile(filepath.Join(home, ".ssh", name), []byte(content), 0o600))
	}
	must(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("SSH_KNOWN_HOSTS", filepath.Join(home, ".ssh", "known_hosts"))
	testenv.Git(t, home, "init", "-q", "--bare", dir)
	url := "ssh://me@" + address + dir

	write("known_hosts", "")
	wantRefusal(t, listRefs(t, url, remote.Access{}), "not in known_hosts")
	write("known_hosts", knownhosts.Line([]string{address}, userKey.PublicKey()))
	wantRefusal(t, listRefs(t, url, remote.Access{}), "not the one in known_hosts")
	write("known_hosts", knownhosts.Line([]string{address}, hostKey.PublicKey()))
	wantRefusal(t, listRefs(t, url, remote.Access{}), "ssh-agent")
	write("id_ed25519", string(userFile))
	wantRefusal(t, listRefs(t, url+"x", remote.Access{}), "does not appear to be a git repository")

	_, port, _ := net.SplitHostPort(address)
	write("config", "Match exec \"false\"\r\n  User other\r\nHost 127.0.0.1\r\n  Port "+port+"\r\n  User me\r\n")
	r, err := Open("127.0.0.1:"+dir, remote.Access{})
	must(t, err)
	b := pack.NewBuilder(pack.NewScratch(home, 0))
	defer b.Close()
	tree := plumbing.ComputeHash(plumbing.TreeObject, nil)
	content := fmt.Appendf(nil, "tree %s\nauthor a <a@example.com> 1 +0000\ncommitter a <a@example.com> 1 +0000\n\nfirst\n", tree)
	commit := plumbing.ComputeHash(plumbing.CommitObject, content)
	must(t, errors.Join(b.AddBytes(tree, plumbing.TreeObject, nil), b.AddBytes(commit, plumbing.CommitObject, content)))
	must(t, r.Push(t.Context(), plumbing.Main, plumbing.ZeroHash, commit, b))
	if err := r.Push(t.Context(), plumbing.Main, plumbing.ZeroHash, commit, b); !errors.Is(err, store.ErrMoved) {
		t.Errorf("a stale push gave %v", err)
	}
	var fetched bytes.Buffer
	got, err := r.Fetch(t.Context(), plumbing.Main, nil, func(in io.Reader) error { _, err := fetched.ReadFrom(in); return err })
	must(t, err)
	objects, err := pack.Scan(t.Context(), bytes.NewReader(fetched.Bytes()), int64(fetched.Len()), pack.NewScratch(home, 0))
	must(t, err)
	if _, ok := objects.Find(commit); !ok || got != commit {
		t.Errorf("fetched %s, want %s", got, commit)
	}
}

package gitremote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"github.com/kevinburke/ssh_config"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/wsfsd/wsfsd/workspace/remote"
)

// sshTransport runs git's services on a host, with one connection for each.
type sshTransport struct{ URL }

func (sshTransport) close()                    {}
func (sshTransport) redact(text string) string { return text }

type sshConversation struct {
	io.Reader
	ctx     context.Context
	stdin   io.WriteCloser
	stderr  firstWords
	session *ssh.Session
	hangUp  func()
	sent    bool
}

func (t sshTransport) start(ctx context.Context, service string) (conversation, error) {
	client, hangUp, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &sshConversation{ctx: ctx, hangUp: hangUp}
	if c.session, err = client.NewSession(); err == nil {
		// Pipes fail only on a session that has started.
		c.stdin, _ = c.session.StdinPipe()
		c.Reader, _ = c.session.StdoutPipe()
		c.session.Stderr = &c.stderr
		err = c.session.Start(service + " '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(t.Path) + "'")
	}
	if err != nil {
		hangUp()
		return nil, remote.Unavailable(ctx, err)
	}
	return c, nil
}

// settings returns what ~/.ssh/config says of the host, apart from its Match blocks, which can run commands.
func (t sshTransport) settings(home string) (func(key string) []string, error) {
	text, _ := os.ReadFile(filepath.Join(home, ".ssh", "config")) // Most users have none.
	config, err := ssh_config.DecodeBytes(regexp.MustCompile(`(?im)^[ \t]*match[ \t=].*$`).ReplaceAll(text, []byte("Host !*")))
	if err != nil {
		return nil, fmt.Errorf("~/.ssh/config: %w", err)
	}
	return func(key string) []string {
		values, _ := config.GetAll(t.Host, key)
		return values
	}, nil
}

func (t sshTransport) connect(ctx context.Context) (_ *ssh.Client, hangUp func(), err error) {
	home, _ := os.UserHomeDir()
	setting, err := t.settings(home)
	if err != nil {
		return nil, nil, err
	}
	address := net.JoinHostPort(cmp.Or(cmp.Or(setting("HostName")...), t.Host), cmp.Or(t.Port, cmp.Or(setting("Port")...), "22"))
	known, err := gitssh.NewKnownHostsDb()
	if err != nil {
		return nil, nil, fmt.Errorf("%w: connect once with ssh, to check the host's key (%s)", remote.ErrRefused, err.Error())
	}
	keys, closeAgent := sshKeys(home, setting("IdentityFile"))
	defer closeAgent()
	conn, err := remote.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, nil, remote.Unavailable(ctx, err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	hangUp = func() { stop(); conn.Close() }
	c, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User: cmp.Or(t.user, cmp.Or(setting("User")...), os.Getenv("USER"), "git"), Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyCallback: known.HostKeyCallback(), HostKeyAlgorithms: known.HostKeyAlgorithms(address),
	})
	if err != nil {
		hangUp()
		return nil, nil, explainHandshake(ctx, err)
	}
	return ssh.NewClient(c, channels, requests), hangUp, nil
}

func explainHandshake(ctx context.Context, err error) error {
	_, broken := errors.AsType[net.Error](err)
	switch {
	case knownhosts.IsHostKeyChanged(err):
		return fmt.Errorf("%w: the host's key is not the one in known_hosts", remote.ErrRefused)
	case knownhosts.IsHostUnknown(err):
		return fmt.Errorf("%w: the host is not in known_hosts: connect once with ssh, and check its key", remote.ErrRefused)
	case broken, errors.Is(err, io.EOF), ctx.Err() != nil:
		return remote.Unavailable(ctx, err)
	}
	return fmt.Errorf("%w: %s: keys come from ssh-agent, and from ~/.ssh if they have no passphrase", remote.ErrRefused, err.Error())
}

// sshKeys returns the keys that ssh would offer without asking for anything.
func sshKeys(home string, files []string) (keys []ssh.Signer, closeAgent func()) {
	if len(files) == 0 {
		files = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	}
	for _, file := range files {
		if rest, ok := strings.CutPrefix(file, "~/"); ok {
			file = filepath.Join(home, rest)
		}
		pem, _ := os.ReadFile(file)
		if key, err := ssh.ParsePrivateKey(pem); err == nil {
			keys = append(keys, key)
		}
	}
	conn, err := remote.Dial(context.Background(), "unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return keys, func() {}
	}
	held, _ := agent.NewClient(conn).Signers()
	return append(keys, held...), func() { conn.Close() }
}

func (c *sshConversation) send(request io.Reader, _ int64) error {
	c.sent = true
	if _, err := io.Copy(c.stdin, request); err != nil {
		return remote.Unavailable(c.ctx, err)
	}
	_ = c.stdin.Close() // The server may have answered and gone already.
	return nil
}

func (c *sshConversation) end(err error) error {
	if !c.sent {
		_, _ = c.stdin.Write(pktline.FlushPkt) // or the server would log a hang-up
	}
	if c.sent || !errors.Is(err, remote.ErrUnavailable) {
		c.hangUp()
		_ = c.session.Wait()
		return err
	}
	// There was no advertisement. A server that has no such repository says so on stderr.
	defer c.hangUp()
	if _, exited := errors.AsType[*ssh.ExitError](c.session.Wait()); exited {
		return fmt.Errorf("%w: %s", remote.ErrRefused, c.stderr)
	}
	return err
}

package e2e

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

func needSandbox(t *testing.T) {
	t.Helper()
	t.Parallel()
	testenv.Need(t, "bwrap", "bubblewrap")
	testenv.NeedFUSE(t)
}

// sh runs a script in the session "work".
func (s *server) sh(script string, flags ...string) string {
	s.t.Helper()
	return s.run(append(append([]string{"run", "work"}, flags...), "--", "sh", "-ec", script)...)
}

// sleeper returns a command that says "ready" and leaves a tree of processes, and a function that counts those.
func sleeper(t *testing.T) (script string, alive func() int) {
	seconds := fmt.Sprint(1_000_000 + time.Now().UnixNano()%1e9)
	return fmt.Sprintf("s=%s; setsid sleep $s & (sleep $s &); echo ready; sleep $s", seconds), func() (n int) {
		all, err := filepath.Glob("/proc/[0-9]*/cmdline")
		check(t, err)
		for _, path := range all {
			if line, _ := os.ReadFile(path); bytes.HasPrefix(line, []byte("sleep\x00"+seconds)) {
				n++
			}
		}
		return n
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("never: " + what)
		}
	}
}

// start returns once the script has printed a line.
func (s *server) start(script string) *exec.Cmd {
	s.t.Helper()
	cmd := s.Command("run", "work", "--", "sh", "-c", script)
	out, err := cmd.StdoutPipe()
	check(s.t, err)
	check(s.t, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	check(s.t, err)
	return cmd
}

func status(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func TestRunPassesOnArgumentsStreamsAndStatus(t *testing.T) {
	needSandbox(t)
	s, _ := serveSession(t, files{"dir/f": "text"})
	equal(t, "arguments", s.run("run", "work", "--", "printf", "%s|", "a b", "", "$HOME", "\xff", "--net"), "a b||$HOME|\xff|--net|")
	equal(t, "directory and variables", s.sh(`echo "$PWD $A"; cat f`, "-C", "dir", "-e", "A=1 2"), "/workspace/dir 1 2\ntext")
	equal(t, "stderr", s.fails(7, "run", "work", "--", "sh", "-c", "echo out; echo err >&2; exit 7"), "err\n")
	equal(t, "the cap", s.sh("seq 100000", "--max-output", "5B"), "1\n2\n3")
	contains(t, s.fails(127, "run", "work", "--", "no-such-program"), "not found")
	s.fails(137, "run", "work", "--", "sh", "-c", "kill -9 $(exec sh -c 'echo $PPID')")
	s.fails(2, "run", "work", "-C", "../..", "--", "true")
	s.fails(2, "run", "work", "ls")

	data, cat := noise(1, 5<<20), s.Command("run", "work", "--", "cat")
	cat.Stdin = bytes.NewReader(data)
	got, err := cat.Output()
	check(t, err)
	equal(t, "through cat", digest(got), digest(data))
}

func TestRunKeepsHomeOutOfTheDiffAndSeesOutsideChanges(t *testing.T) {
	needSandbox(t)
	s, _ := serveSession(t, files{"f": "old"}, "--owner", "7:7")
	s.sh("cat f; echo warm >~/cache; echo gone >/tmp/t; echo made >made")
	equal(t, "the diff", s.run("diff", "work", "--name-status"), "A\tmade")
	check(t, s.nfs(s.access("work")).WriteFile("f", []byte("new")))
	equal(t, "the next run", s.sh("echo er >>f; cat f ~/cache; ls /tmp"), "newer\nwarm")

	s.run("checkpoint", "work", "before")
	s.run("rollback", "work")
	equal(t, "after a rollback", s.sh("cat f; ls"), "oldf")
	s.run("rollback", "work", "--to", "before")
	s.run("fork", "work", "forked")
	s.crash()
	equal(t, "in a fork, after a crash", s.run("run", "forked", "--", "sh", "-c", "cat ~/cache"), "warm")

	s.run("new", "viewer", "--read-only")
	contains(t, s.fails(1, "run", "viewer", "--", "sh", "-c", "touch ~/free && touch f"), "'f': Read-only")
}

func TestSandboxHidesTheHostEvenUnderAShownFolder(t *testing.T) {
	needSandbox(t)
	top, secret := tempDir(t), rand.Text()
	home, repo := filepath.Join(top, "home"), filepath.Join(top, "repo.git")
	check(t, rig.WriteTree(top, files{"home/secret": secret, "home/tools/tool": "tool", "open": "open"}))
	check(t, os.Rename(newRepo(t, files{}), repo))
	s := serveWith(t, rig.ServerConfig{Dir: top, Args: []string{repo}, Env: []string{"HOME=" + home, "TOKEN=" + secret}})
	s.run("new", "work")
	s.run("run", "main", "--", "sh", "-c", "echo "+secret+" | tee ~/other >other")
	s.run("attach", "main", filepath.Join(top, "attached"))

	s.sh("test ! -e " + top + "; test ! -e /etc/shadow; test ! -e /etc/ssh; ! touch /usr/new 2>/dev/null")
	equal(t, "all that is there", s.sh("cd "+top+"; find . /workspace ~ ! -type d | sort", "--show", top), "./open\n./serve.log")
	equal(t, "a folder in the home", s.sh("cd "+home+"; find . -type f; ! touch tools/new 2>/dev/null", "--show", top, "--show", home+"/tools"), "./tools/tool")
	contains(t, s.fails(2, "run", "work", "--show", s.State(), "--", "true"), "private")
	if env := s.sh("env; cat /proc/[0-9]*/environ 2>/dev/null || true"); strings.Contains(env, secret) {
		t.Errorf("the environment has the secret: %s", env)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	connect := "echo >/dev/tcp/" + strings.Replace(listener.Addr().String(), ":", "/", 1)
	contains(t, s.fails(1, "run", "work", "--", "bash", "-c", connect), "refused")
	s.run("run", "work", "--net", "--", "bash", "-c", connect)
}

func TestSandboxCanShowWhatHoldsItsOwnSymlinks(t *testing.T) {
	needSandbox(t)
	s, _ := serveSession(t, files{"f": "text"})
	for _, shown := range []string{"/bin", "/bin/cat", "/etc"} {
		equal(t, "with "+shown+" shown", s.sh("/bin/cat f", "--show", shown), "text")
	}
}

func TestNothingOutlivesARun(t *testing.T) {
	needSandbox(t)
	s, _ := serveSession(t, files{})
	script, alive := sleeper(t)
	contains(t, s.fails(124, "run", "work", "--timeout", "1s", "--", "sh", "-c", script), "ended after 1s")
	equal(t, "processes after a timeout", alive(), 0)
	s.sh(strings.TrimSuffix(script, "; sleep $s"))
	equal(t, "processes after an exit", alive(), 0)

	for _, end := range []struct {
		name   string
		status int
		do     func(*exec.Cmd)
	}{
		{"Ctrl-C", 130, func(c *exec.Cmd) { check(t, c.Process.Signal(syscall.SIGINT)) }},
		{"a dead client", -1, func(c *exec.Cmd) { check(t, c.Process.Kill()) }},
		{"a dead server", 1, func(*exec.Cmd) { s.crash() }},
		{"a stopped server", 1, func(*exec.Cmd) { check(t, s.Stop()); check(t, s.Start()) }},
		{"a closed session", 1, func(*exec.Cmd) { s.run("close", "work") }},
	} {
		cmd := s.start(script)
		eventually(t, "three processes", func() bool { return alive() == 3 })
		end.do(cmd)
		equal(t, "the status after "+end.name, status(cmd), end.status)
		eventually(t, "no process after "+end.name, func() bool { return alive() == 0 })
	}
	eventually(t, "no mount", func() bool {
		links, err := rig.Output(exec.Command("ls", "-l", fmt.Sprintf("/proc/%d/fd", s.PID())))
		return err == nil && !strings.Contains(links, "/dev/fuse") && !strings.Contains(links, "mnt:")
	})
}

func TestRunLetsACommandHandleASignal(t *testing.T) {
	needSandbox(t)
	s, _ := serveSession(t, files{})
	cmd := s.start("trap 'echo tidy >done; exit 5' TERM; echo ready; while :; do sleep 0.1; done")
	check(t, cmd.Process.Signal(syscall.SIGTERM))
	equal(t, "the status", status(cmd), 5)
	equal(t, "its last write", s.sh("cat done"), "tidy")
}

func TestRunGivesATerminalOfItsOwn(t *testing.T) {
	needSandbox(t)
	s, _ := serveSession(t, files{})
	cmd := s.Command("run", "work", "--", "sh", "-c",
		`stty size </dev/tty; read -r line; echo "got $line"; until [ "$(stty size)" = '40 90' ]; do sleep 0.05; done; echo resized; exec sleep 600`)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	check(t, err)
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	expect := func(want string) {
		t.Helper()
		line, _ := screen.ReadString('\n')
		equal(t, "the screen", line, want+"\r\n")
	}
	expect("30 100")
	_, _ = io.WriteString(terminal, "word\r")
	expect("word") // echoed once
	expect("got word")
	check(t, pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 90}))
	expect("resized")
	_, _ = io.WriteString(terminal, "\x03")
	equal(t, "the status after Ctrl-C", status(cmd), 130)
}

func TestSandboxThatCannotStartRunsNothing(t *testing.T) {
	needSandbox(t)
	s := serveWith(t, rig.ServerConfig{Dir: tempDir(t), Args: []string{newRepo(t, files{})}, Env: []string{"PATH=/nonexistent"}})
	marker := filepath.Join(tempDir(t), "ran")
	contains(t, s.fails(1, "run", "main", "--", "/bin/touch", marker), "install the package bubblewrap")
	check(t, s.s3(s.access("main")).WriteFile("f", nil))
	contains(t, s.fails(1, "commit", "main", "-m", "Edit", "--check", "/bin/touch "+marker), "cannot start")
	_, err := os.Stat(marker)
	refused(t, "the marker", err, "ENOENT")
}

func TestCheckJudgesTheMergedTree(t *testing.T) {
	needSandbox(t)
	s, repo := serveSession(t, files{".gitignore": "built\n"})
	s.run("run", "main", "--", "touch", "theirs")
	head := s.commit("main")
	s.sh("touch ours built ~/cache")

	refusal := s.fails(4, "commit", "work", "-m", "Edit", "--check", "seq 100000; test ! -e theirs")
	contains(t, refusal, "status 1")
	contains(t, refusal, "99999\n100000\n")
	contains(t, s.fails(4, "commit", "work", "-m", "Edit", "--check", "sleep 600", "--timeout", "200ms"), "did not end")
	equal(t, "the branch", testenv.Git(t, repo, "rev-parse", "main"), head)

	s.run("commit", "work", "-m", "Edit", "--check", "ls theirs ours built ~/cache && touch litter")
	equal(t, "the commit", testenv.Git(t, repo, "ls-tree", "--name-only", "main"), ".gitignore\nours\ntheirs")
	equal(t, "the session", s.sh("ls"), "built\nours")
}

func TestConfigChoosesTheRuntime(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	check(t, rig.WriteTree(dir, files{"far/sub/marker": "", "wsfsd.toml": fmt.Sprintf(`
		[workspace.launched]
		store = %q
		runtime = { kind = "command", command = ["sh", "-c"], dir = "%s/{session}", env = { A = "it's" } }
		[workspace.closed]
		store = %q
		runtime = "none"`, newRepo(t, files{"sub/f": ""}), dir, newRepo(t, files{}))}))
	s := serve(t, "--config", filepath.Join(dir, "wsfsd.toml"))
	s.run("new", "far", "--workspace", "launched")
	equal(t, "through the launcher", s.run("run", "far", "-C", "sub", "--timeout", "1m", "--", "sh", "-c", `ls; echo "$A $WSFSD_SESSION $0"`, "'; $(x)"), "marker\nit's far '; $(x)")
	script, alive := sleeper(t)
	s.fails(124, "run", "far", "--timeout", "500ms", "--", "sh", "-c", strings.Replace(script, "setsid", "", 1))
	eventually(t, "no process", func() bool { return alive() == 0 })

	s.run("new", "shut", "--workspace", "closed")
	contains(t, s.fails(1, "run", "shut", "--", "true"), "no runtime")
}

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// useInstalled runs a script in a new checkout, in an empty home folder, with a
// binary that serves on free ports. It returns the checkout and what was printed.
func useInstalled(t *testing.T, binary, script string) (app, output string) {
	home := tempDir(t)
	app = filepath.Join(home, "src", "app")
	testenv.Git(t, "", "clone", "--quiet", newRepo(t, files{"login.c": "bug\n", "Makefile": "test:\n\t@echo tests pass\n"}), app)
	check(t, rig.WriteTree(home, files{"bin/wsfsd": fmt.Sprintf(
		"#!/bin/sh\n[ \"$1\" != serve ] || set -- \"$@\" --9p 127.0.0.1:0 --nfs 127.0.0.1:0 --s3 127.0.0.1:0\nexec %s \"$@\"\n", rig.Quote(binary))}))
	cmd := exec.Command("bash", "-c", "set -euo pipefail; trap 'kill $(jobs -p); wait' EXIT\n"+script)
	cmd.Env = append(testenv.GitEnv(), "HOME="+home, "XDG_STATE_HOME=", "WSFSD_STATE=", "AWS_EC2_METADATA_DISABLED=true",
		"PATH="+filepath.Join(home, "bin")+":"+os.Getenv("PATH"))
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "AWS_PROFILE=") })
	output, err := rig.Output(cmd)
	check(t, err)
	testenv.Git(t, app, "fsck", "--strict")
	return app, output
}

// readmeScript returns the README's blocks of commands that use wsfsd, but for the one that installs it.
func readmeScript(t *testing.T) (script string) {
	readme, err := os.ReadFile("../README.md")
	check(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		if !strings.Contains(block[1], "./cmd/wsfsd") {
			script += block[1]
		}
	}
	return script
}

func TestTheReadmeWorks(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "aws", "awscli")
	testenv.Need(t, "bwrap", "bubblewrap")
	testenv.Need(t, "fusermount3", "fuse3")
	testenv.NeedFUSE(t)
	binary, err := shared.binary()
	check(t, err)
	app, output := useInstalled(t, binary, readmeScript(t)+"wsfsd doctor")
	for _, want := range []string{"mount -t nfs", "tests pass", "a command ran in it", "+++ b/notes.md"} {
		if !strings.Contains(output, want) {
			t.Errorf("%q is missing from:\n%s", want, output)
		}
	}
	equal(t, "the commit", testenv.Git(t, app, "show", "--format=%s", "--name-only", "wsfsd/main"), "Fix login\n\nnotes.md\nplan.md")
}

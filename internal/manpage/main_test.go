package main

import (
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/cli"
)

func TestThePageHasEveryCommandWithItsHelpAndFlags(t *testing.T) {
	root := cli.Commands()
	page := render(root)
	wants := []string{
		".B \\-\\-nfs ADDR\nserve NFS and MOUNT at ADDR (default \\(dq127.0.0.1:2049\\(dq)\n",
		".B \\-m, \\-\\-message MSG\n", "The session stays mounted", `func \ew+Handler`,
	}
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			wants = append(wants, ".SS wsfsd "+escape(cmd.Name()))
		}
	}
	for _, want := range wants {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

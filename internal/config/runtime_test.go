package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestRuntime(t *testing.T) {
	read := func(value string) (*File, error) {
		return parse("wsfsd.toml", "/etc", []byte("[workspace.app]\nstore = 'repo'\nruntime = "+value))
	}
	for value, want := range map[string]Runtime{
		`"none"`: {Kind: NoRuntime},
		`{kind = "sandbox", show = ["tools"], net = true, env = {A = "", B = "2"}}`: {Kind: Sandbox, Show: []string{"/etc/tools"}, Net: true, Env: []string{"A=", "B=2"}},
		`{kind = "command", command = ["ssh", "vm"], dir = "/mnt"}`:                 {Kind: Command, Command: []string{"ssh", "vm"}, Dir: "/mnt"},
	} {
		if f, err := read(value); err != nil || !reflect.DeepEqual(f.Workspaces[0].Runtime, want) {
			t.Errorf("%s: got %+v, %v", value, f, err)
		}
	}
	for value, want := range map[string]string{
		`"docker"`: `must be "sandbox"`, `"command"`: "needs a table", `["sandbox"]`: "must be a string", `{net = true}`: "kind: is missing",
		`{kind = "command", command = []}`: "list of words", `{kind = "command", command = ["sh"], net = true}`: "unknown key",
		`{kind = "sandbox", env = {"A=B" = "1"}}`: "environment variable", `{kind = "sandbox", env = {A = [1]}}`: "must be a string",
	} {
		if _, err := read(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

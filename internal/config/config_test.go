package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

const sample = `# Two workspaces.
[workspace.docs]
store = "../docs.git"
branch = "main"
root = "./site/"

[[workspace.docs.rule]]
path = ".github/**"
write = false

[[workspace.docs.rule]]
path = "migrations"
write = ["create"]
max_size = "10MiB"

[[workspace.docs.rule]]
path = "résumés"
hide = true

[[workspace.docs.rule]]
path = "résumés/public"
hide = false
write = true
max_size = "unlimited"

[workspace.app]
store = "https://example.com/app.git"
token_env = "APP_TOKEN"
rule = [{ path = "**", max_size = 4096, write = [] }]

[tls]
cert = "tls/cert.pem"
key = "/etc/key.pem"

[cache]
memory = "1.5 GB"
disk = "2gib"
`

func save(t *testing.T, dir, text string) string {
	t.Helper()
	path := filepath.Join(dir, "wsfsd.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadsHoweverItWasSaved(t *testing.T) {
	dir := t.TempDir()
	want := &File{
		Workspaces: []Workspace{
			{Name: "docs", Store: filepath.Join(filepath.Dir(dir), "docs.git"), Branch: "main", Root: "site", Rules: []rules.Rule{
				{Path: ".github/**", Deny: rules.AllOps},
				{Path: "migrations", Deny: rules.Update | rules.Delete, MaxSize: 10 << 20},
				{Path: "résumés", Hide: true},
				{Path: "résumés/public", Show: true, Writable: true, MaxSize: rules.Unlimited},
			}},
			{Name: "app", Store: "https://example.com/app.git", Access: remote.Access{TokenEnv: "APP_TOKEN"}, Rules: []rules.Rule{
				{Path: "**", Deny: rules.AllOps, MaxSize: 4096},
			}},
		},
		TLS:   TLS{Cert: filepath.Join(dir, "tls/cert.pem"), Key: "/etc/key.pem"},
		Cache: Cache{Memory: 1_500_000_000, Disk: 2 << 30},
	}
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain": sample, "BOM": "\ufeff" + sample, "CRLF": crlf, "BOM and CRLF": "\ufeff" + crlf,
		"UTF-16": utf16, "no final newline": strings.TrimSpace(sample),
	} {
		if got, err := Load(save(t, dir, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", name, got, err, want)
		}
	}
}

func TestStores(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", "/home/user")
	t.Chdir(dir)
	for store, want := range map[string]string{
		".": dir, "repo": dir + "/repo", "./a:b": dir + "/a:b", "/srv/x/": "/srv/x", "~/src": "/home/user/src",
		"memory:": "memory:", "github:o/r": "github:o/r", "s3://bucket/p": "s3://bucket/p", "git@example.com:o/r": "git@example.com:o/r",
	} {
		save(t, dir, "workspace.w.store = '"+store+"'")
		if f, err := Load("wsfsd.toml"); err != nil || f.Workspaces[0].Store != want {
			t.Errorf("%s: got %+v, %v, want %s", store, f, err, want)
		}
	}
}

func TestFaultsGiveTheirLineAndKey(t *testing.T) {
	const w = "[workspace.w]\nstore = 'x'\n"
	const r = w + "[[workspace.w.rule]]\npath = 'a'\nhide = true\n[[workspace.w.rule]]\npath = 'b'\n"
	for text, want := range map[string]string{
		w + "brnach = 'main'":                 "3: workspace.w.brnach: unknown key: the keys here are store, branch,",
		w + "Branch = 'main'":                 "3: workspace.w.Branch: unknown key",
		w + "branch = main":                   "3: branch: not valid TOML",
		w + "branch = 7":                      "3: workspace.w.branch: must be a string",
		w + "branch = 'a..b'":                 "3: workspace.w.branch: git does not allow",
		w + "store = 'y'":                     "3: store: not valid TOML",
		w + "root = '../x'":                   "3: workspace.w.root: must be a folder inside",
		w + "token_env = '$TOKEN'":            "3: workspace.w.token_env: must be the name",
		w + "[workspace.w.rule]\npath = 'a'":  "3: workspace.w.rule: must be a list of tables",
		w + "[[workspace.w.rules]]":           "3: workspace.w.rules: unknown key",
		w + "[[workspace.w.rule]]\nhide=true": "3: workspace.w.rule.path: is missing",
		w + "[[workspace.v.rule]]":            "3: workspace.v.store: is missing",
		w + "rule = ['a']":                    "3: workspace.w.rule: must be a table",

		w + "rule = [\n{path = 'a', hide = true},\n{path = 'b', hied = true}]": "5: workspace.w.rule.hied: unknown key",
		w + "[[workspace.w.rule]]\nhide = true\npath = '[a'":                   `5: workspace.w.rule.path: rule "[a": it has an unpaired`,
		w + "[[workspace.w.rule]]\nhide = true\npath = \"a\\tb\"":              "5: workspace.w.rule.path: holds a control character",

		r:                                   "6: workspace.w.rule: the rule does nothing",
		r + "hidden = true":                 "8: workspace.w.rule.hidden: unknown key",
		r + "hide = 'true'":                 "8: workspace.w.rule.hide: must be true or false",
		r + "write = 'create'":              "8: workspace.w.rule.write: must be true, false, or a list",
		r + "write = [\n'create',\n'edit']": "10: workspace.w.rule.write: must be true, false, or a list",
		r + "write = [[]]":                  "8: workspace.w.rule.write: must be true, false, or a list",
		r + "max_size = 0":                  "8: workspace.w.rule.max_size: write a size",
		r + "max_size = -1":                 "8: workspace.w.rule.max_size: write a size",
		r + "max_size = 1.5":                "8: workspace.w.rule.max_size: write a size",
		r + "max_size = 10MiB":              "8: max_size: not valid TOML",
		r + "max_size = '1,5GB'":            `8: workspace.w.rule.max_size: the comma in "1,5GB" is ambiguous`,
		r + "max_size = '9EiB'":             `8: workspace.w.rule.max_size: "9EiB" is not a size`,
		r + "max_size = '10 lots'":          `8: workspace.w.rule.max_size: "10 lots" is not a size`,

		"[workspace]\nstore = 'x'":      "2: workspace.store: must be a workspace's table",
		"[workspace.'../x']\nstore='x'": `1: workspace."../x": a workspace's name`,
		"[workspace.w]\nstore = ''":     "2: workspace.w.store: cannot be empty",
		"\n[workspaces.w]":              "2: workspaces: unknown key",
		"\n[tls]\ncert = 'c'":           "2: tls.key: is missing",
		"# nothing\n":                   "1: the file sets nothing",
		"cache.disk =\u00a01":           "1: cache.disk: not valid TOML: column 13 holds U+00A0",
		"cache.disk = “1GB”":            "1: cache.disk: not valid TOML: column 14 holds U+201C",
		"tls = true":                    "1: tls: must be a table",
		"cache.memroy = '1GB'":          "1: cache.memroy: unknown key",
		"\n\n[cache":                    "3: not valid TOML",
	} {
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			path := save(t, t.TempDir(), text)
			f, err := Load(path)
			if fault, ok := errors.AsType[*Error](err); f != nil || !ok || !strings.HasPrefix(fault.Error(), path+":"+want) {
				t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
			}
		}
	}
}

func TestEveryFaultIsReportedOnce(t *testing.T) {
	_, err := parse("f", "/", []byte("tls = 1\n[cache]\ndisk = true\n[workspace.w]\nstore = 3\n"))
	want := "f:1: tls: must be a table, as in [tls]\nf:3: cache.disk: " + sizeAdvice + "\nf:5: workspace.w.store: must be a string in quotes"
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestFaultsDoNotShowSecrets(t *testing.T) {
	for _, text := range []string{
		"[workspace.w]\nstore = 'x'\ntoken_env = 'hunter-2'",
		"[workspace.w]\nstore = 'https://u:hunter@example.com",
		"[workspace.w]\nstore = 'x'\ntoken = 'hunter'",
	} {
		if _, err := parse("f", "/", []byte(text)); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestMissingAndHugeFiles(t *testing.T) {
	dir := t.TempDir()
	if _, err := Load(filepath.Join(dir, "none.toml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := Load(save(t, dir, strings.Repeat("\n", maxFileSize+1))); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("a huge file: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("[[a.b]]\n[a.b.c]\nd = [{e = [1, {f = 2}]}]\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := parse("f", "/", text)
		if err != nil {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Line < 1 {
				t.Fatalf("a fault without a line: %v", err)
			}
			return
		}
		for _, w := range file.Workspaces {
			for _, r := range w.Rules {
				if err := r.Check(); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}

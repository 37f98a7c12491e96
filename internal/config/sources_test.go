package config

import (
	"strings"
	"testing"
)

func TestFaultsInSourcesAndPublishers(t *testing.T) {
	const s, p = "[workspace.w.source.s]\nat = 'a'\n", "[[workspace.w.publish]]\n"
	for text, want := range map[string]string{
		s:                                                   "either from or content",
		s + "from = 'x'\nmode = 'lve'":                      `must be "sync" or "live"`,
		s + "from = 'x'\nwritable = true":                   `applies only with mode = "live"`,
		s + "from = 'x'\ntimeout = 30":                      "must be a time",
		s + "from = 'x'\nquery = 'q'":                       "applies only to an http(s) URL",
		s + "from = 's3://bucket'\nref = 'v1'":              "applies only to a git repository",
		s + "from = 'mcp:'":                                 "with a command",
		s + "from = 'https://u:s3cret@a.test/'":             "token_env",
		s + "from = 'http://a.test/'\ntoken_env = 'T'":      "only over https",
		"[workspace.w.source.s]\ncontent = ''\nat = '../a'": "inside the workspace",
		p + "to = 'site.git'":                               "branch: is missing",
		p + "to = 's3://bucket'\nbranch = 'b'":              "applies only to a git repository",
	} {
		_, err := parse("wsfsd.toml", "/", []byte("[workspace.w]\nstore = 'w'\n"+text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestInlineTextIsTheSameWithCRLF(t *testing.T) {
	const text = "[workspace.w]\nstore = 'w'\n[workspace.w.source.s]\nat = './a/'\ncontent = '''\none\ntwo\n'''\n"
	f, err := parse("wsfsd.toml", "/", []byte(strings.ReplaceAll(text, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	if s := f.Workspaces[0].Sources[0]; s.Content != "one\ntwo\n" || s.At != "a/" {
		t.Errorf("got %+v", s)
	}
}

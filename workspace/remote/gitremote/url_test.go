package gitremote

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"github:o/r":                           "https://github.com/o/r.git GITHUB_TOKEN",
		"github:o/.github.git":                 "https://github.com/o/.github.git GITHUB_TOKEN",
		"https://hunter@GitHub.com/o/r/":       "https://github.com/o/r GITHUB_TOKEN",
		"http://github.com/o/r":                "http://github.com/o/r ",
		"https://github.com:8443/o/r":          "https://github.com:8443/o/r ",
		"https://github.com.example.com/o/r":   "https://github.com.example.com/o/r ",
		"https://github.com@example.com/a%20b": "https://example.com/a%20b ",
		"git@github.com:o/r.git":               "git@github.com:o/r.git ",
		"host:/srv/r":                          "ssh://host/srv/r ",
		"ssh://me@[::1]:2222/~/r":              "ssh://me@[::1]:2222/~/r ",
	} {
		if u, err := Parse(text); err != nil || u.String()+" "+u.defaultTokenEnv() != want {
			t.Errorf("%s gave %s %s, %v", text, u, u.defaultTokenEnv(), err)
		}
	}
	for _, text := range []string{
		"github:o", "github:o/..", "github:o/r/hunter", "https://u:hunter@example.com/r", "https://example.com/r?token=hunter",
		"https:/example.com/r", "git://example.com/r", "file:///r", "u:hunter@example.com/r", "host:-hunter", "memory:x", "https://u:hunter%zz@h/",
	} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("https://u@example.com:1/r")
	f.Add("me@host:r")
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := Parse(text); err == nil && u.defaultTokenEnv() != "" && !strings.HasPrefix(u.String()+"/", "https://github.com/") && u.Port == "" {
			t.Errorf("GitHub's token would go to %s", u)
		}
	})
}

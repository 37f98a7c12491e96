package config_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/config"
)

func TestEveryExampleInTheDocsLoads(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	loaded := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			// An example may show only a part of a workspace.
			example := block[1]
			for _, table := range regexp.MustCompile(`\[(workspace\.[\w-]+)\.`).FindAllStringSubmatch(example, -1) {
				if head := "[" + table[1] + "]"; !strings.Contains(example, head) {
					example = head + "\nstore = \"memory:\"\n" + example
				}
			}
			path := filepath.Join(t.TempDir(), "wsfsd.toml")
			if err := os.WriteFile(path, []byte(example), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := config.Load(path); err != nil {
				t.Errorf("%s: %v\n%s", page, err, example)
			}
			loaded++
		}
	}
	if loaded == 0 {
		t.Error("the docs have no examples")
	}
}

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestCurlDoesWhatTheManualShows(t *testing.T) {
	testenv.Need(t, "curl", "curl")
	testenv.Need(t, "jq", "jq")
	runScripts(t, "testdata/curl")

	manual, manualErr := os.ReadFile("../../docs/http.md")
	archive, err := os.ReadFile("testdata/curl/http.txtar")
	_, script, _ := strings.Cut(string(archive), "-- session.sh --\n")
	script, _, _ = strings.Cut(script, "\n-- ")
	if manualErr != nil || err != nil || !strings.Contains(string(manual), script) {
		t.Errorf("docs/http.md shows another script (%v, %v)", manualErr, err)
	}
}

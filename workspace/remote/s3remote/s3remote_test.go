package s3remote

import (
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/workspace/remote"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Location{"s3://team": {"team", ""}, "S3://team/": {"team", ""}, "s3://team/a b/%20/": {"team", "a b/%20/"}} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"s3:team", "s3://", "s3://key:hunter@team", "s3://team/a/../b", "s3://team//a"} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestNothingIsGuessed(t *testing.T) {
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "")
	}
	for endpoint, want := range map[string]string{"": "no endpoint", "127.0.0.1:1": "has the form", "http://127.0.0.1:1": "AWS_ACCESS_KEY_ID is not set"} {
		if _, err := Open("s3://team", remote.Access{Endpoint: endpoint}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", endpoint, err)
		}
	}
}

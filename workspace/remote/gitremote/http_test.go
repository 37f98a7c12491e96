package gitremote

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/workspace/remote"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listRefs(t *testing.T, url string, access remote.Access) error {
	r, err := Open(url, access)
	must(t, err)
	defer r.Close()
	_, err = r.Refs(t.Context())
	return err
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, remote.ErrRefused) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), remotetest.Token) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

func TestATokenStaysWithItsHost(t *testing.T) {
	git := remotetest.Git(t)
	t.Setenv("GITHUB_TOKEN", remotetest.Token)
	wantRefusal(t, listRefs(t, git.URL, remote.Access{}), "token_env")
	t.Setenv(remotetest.TokenEnv, "\ufeff"+remotetest.Token+"\r\n")
	must(t, listRefs(t, git.URL, git.Access))

	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer other.Close()
	git.Fail(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, other.URL+"/new", http.StatusFound)
	})
	wantRefusal(t, listRefs(t, git.URL, git.Access), other.URL+"/new")

	git.Fail(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		fmt.Fprintf(w, "%04xERR bad %s", 12+len(remotetest.Token), remotetest.Token)
	})
	wantRefusal(t, listRefs(t, git.URL, git.Access), "bad (token)")

	if _, err := Open("http://git.invalid/r", git.Access); err == nil { // Open makes no request.
		t.Error("a token would go in the clear")
	}
}

func TestRetriesAreBounded(t *testing.T) {
	git := remotetest.Git(t)
	var failures atomic.Int32
	git.Fail(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		server.ServeHTTP(w, r)
	})
	failures.Store(1)
	must(t, listRefs(t, git.URL, git.Access))
	failures.Store(100)
	if err := listRefs(t, git.URL, git.Access); !errors.Is(err, remote.ErrUnavailable) || failures.Load() != 96 {
		t.Errorf("got %v after %d tries", err, 100-failures.Load())
	}
}

package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/internal/unixsock"
)

// differ is a Service that sends one chunk, and then ends as it is told to.
type differ struct {
	Service
	end func() error
}

func (d differ) Diff(_ context.Context, _ DiffRequest, send func(Chunk) error) error {
	if err := send(Chunk{Data: []byte("half\xff")}); err != nil {
		return err
	}
	return d.end()
}

func serve(t *testing.T, s Service) *Client {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "sock")
	l, err := unixsock.Listen(t.Context(), socket)
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	for _, op := range Operations() {
		mux.Handle(op.Describe().Path, Handler(op, s))
	}
	server := &httptest.Server{Listener: l, Config: &http.Server{Handler: mux}}
	server.Start()
	t.Cleanup(server.Close)
	return NewClient(socket)
}

func TestStreamSucceedsOnlyIfItIsComplete(t *testing.T) {
	for name, c := range map[string]struct {
		end  func() error
		want Kind
	}{
		"complete":        {func() error { return nil }, ""},
		"failed":          {func() error { return errors.New("cannot read") }, Failed},
		"refused":         {func() error { return Errorf(Refused, "no") }, Refused},
		"connection lost": {func() error { panic(http.ErrAbortHandler) }, Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			var data []byte
			err := OpDiff.Call(t.Context(), serve(t, differ{end: c.end}), DiffRequest{}, func(c Chunk) error {
				data = append(data, c.Data...)
				return nil
			})
			var got Kind
			if err != nil {
				got = AsError(err).Kind
			}
			if got != c.want || string(data) != "half\xff" {
				t.Errorf("got %q and the error %v, want the kind %q", data, err, c.want)
			}
		})
	}
}

func TestTableHasEveryMethodOnce(t *testing.T) {
	paths := map[string]bool{}
	for _, op := range Operations() {
		paths[op.Describe().Path] = true
	}
	if want := reflect.TypeFor[Service]().NumMethod(); len(paths) != want || len(Operations()) != want {
		t.Errorf("%d operations have %d paths, and Service has %d methods", len(Operations()), len(paths), want)
	}
}

func TestUnknownOperationSuggestsRestart(t *testing.T) {
	op := unary("newer", "", Service.Status)
	if _, err := op.Call(t.Context(), serve(t, differ{}), None{}); err == nil || AsError(err).Hint != hintRestart {
		t.Errorf("got %v", err)
	}
}

func postDiff(body io.Reader) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	OpDiff.serve(differ{end: func() error { return nil }}, w, httptest.NewRequest(http.MethodPost, "/", body))
	return w
}

func TestBadRequestsAreRefused(t *testing.T) {
	for _, body := range []string{`{"name":`, `{"unknown":1}`, `{"name":1}`, `{} {}`, "{\"name\":\"caf\xe9\"}", `{"name":"` + strings.Repeat("x", maxRequest) + `"}`} {
		if got := postDiff(strings.NewReader(body)).Code; got != http.StatusBadRequest {
			t.Errorf("%.20s: got the status %d", body, got)
		}
	}
}

func TestARequestMayStartWithAByteOrderMark(t *testing.T) {
	if w := postDiff(strings.NewReader("\uFEFF{\"name\":\"main\"}\r\n")); w.Code != http.StatusOK {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{"", `{"name":"main"}`, `{"name":`, "[]", "{} x", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		w := postDiff(strings.NewReader(body))
		if body = strings.TrimPrefix(body, "\uFEFF"); w.Code == http.StatusOK && (strings.TrimSpace(body) == "" || json.Valid([]byte(body))) {
			return
		}
		var e Error
		if json.Unmarshal(w.Body.Bytes(), &e) != nil || e.Kind != Invalid {
			t.Errorf("got %d %s", w.Code, w.Body)
		}
	})
}

func FuzzPathIsNeitherAlteredNorPrintedRaw(f *testing.F) {
	for _, seed := range []string{"", "a/b.txt", "café", "caf\xe9", `"quoted"`, `"`, `a\b`, "\x1b[2J", "\u009b", "a\nb", "\u202e", "\ufffd"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var back Path
		encoded, err := json.Marshal(Path(name))
		if err = errors.Join(err, json.Unmarshal(encoded, &back)); err != nil || string(back) != name {
			t.Errorf("%s came back as %s: %v", encoded, back, err)
		}
		for _, text := range []string{Path(name).String(), strings.ReplaceAll(Escape(name), "\n", "")} {
			if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || Escape(text) != text {
				t.Errorf("it would be printed as %q", text)
			}
		}
	})
}

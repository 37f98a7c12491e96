package routes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/internal/collection"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/workspace"
)

// parsedFile is the latest version of a collection's file.
type parsedFile struct {
	mu    sync.Mutex
	hash  workspace.Hash
	items *collection.Collection
	fault error // in the file
}

// load parses each version once, even one that is malformed.
func (rt *route) load(hash workspace.Hash) (*collection.Collection, error) {
	p := &rt.parsed
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hash == hash {
		return p.items, p.fault
	}
	file, err := rt.readFile(hash)
	if err != nil {
		return nil, err
	}
	p.hash = hash
	if p.items, p.fault = collection.Parse(*rt.Collection, file); p.fault != nil {
		p.fault = control.Errorf(control.Failed, "%s: %v", rt.Source, p.fault).WithHint("Put the file right, and commit it.")
	}
	return p.items, p.fault
}

func (rt *route) readFile(hash workspace.Hash) ([]byte, error) {
	size, err := rt.ws.BlobSize(hash)
	if err != nil {
		return nil, err
	}
	if size > collection.MaxFileSize {
		return nil, control.Errorf(control.Failed, "%s: a collection can be at most %d MiB", rt.Source, collection.MaxFileSize>>20)
	}
	in, err := rt.ws.OpenBlob(hash)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	file := make([]byte, size)
	_, err = io.ReadFull(in, file)
	return file, err
}

func (rt *route) serveCollection(w http.ResponseWriter, r *http.Request, key string) error {
	hash, err := rt.find(r.Context(), rt.Source)
	if err != nil {
		return err
	}
	items, err := rt.load(hash)
	if err != nil {
		return err
	}
	body, err := answer(items, key, r.URL.RawQuery)
	switch {
	case errors.Is(err, collection.ErrNoItem):
		return control.Errorf(control.NotFound, "%v", err)
	case errors.Is(err, collection.ErrRepeatedKey):
		return control.Errorf(control.Conflict, "%v", err)
	case err != nil:
		return control.Errorf(control.Invalid, "%v", err)
	}
	version := fnv.New128a()
	version.Write(body)
	rt.describe(w, "application/json", fmt.Sprintf("%x", version.Sum(nil)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(append(body, '\n')))
	return nil
}

func answer(items *collection.Collection, key, rawQuery string) ([]byte, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, err
	}
	if key != "" {
		item, err := items.Get(key, query)
		if err != nil {
			return nil, err
		}
		return json.Marshal(item)
	}
	page, err := items.List(query)
	if err != nil {
		return nil, err
	}
	return json.Marshal(page)
}

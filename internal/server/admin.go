package server

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/internal/api"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/vfs"
)

// adminFormat starts the key's file. The key follows in hex.
const adminFormat = "wsfsd admin key 1\n"

// admin holds the key that opens every session over S3, and every operation over HTTP.
type admin struct {
	state statedir.Dir
	key   atomic.Pointer[adminKey]

	mu     sync.Mutex
	stored bool // a key is stored only once it is asked for, which spares the first start a sync
}

type adminKey struct {
	credentials vfs.Credentials
	valid       context.Context // ends when the key is replaced
	withdraw    context.CancelFunc
}

func openAdmin(state statedir.Dir) (*admin, error) {
	a, key := &admin{state: state}, vfs.NewKey()
	if text, err := os.ReadFile(state.AdminKey()); !errors.Is(err, fs.ErrNotExist) {
		if err == nil {
			key, err = parseAdminKey(string(text))
		}
		if err != nil {
			return nil, control.Errorf(control.Failed, "read the admin key: %v", err).
				WithHint("Remove %s and start again. `wsfsd access --all` then prints a new key.", state.AdminKey())
		}
		a.stored = true
	}
	a.use(key)
	return a, nil
}

func parseAdminKey(text string) (key vfs.Key, err error) {
	digits, ok := strings.CutPrefix(text, adminFormat)
	raw, err := hex.DecodeString(strings.TrimSpace(digits))
	if !ok || err != nil || len(raw) != len(key) {
		return key, fmt.Errorf("it is damaged, or its format is not %q", strings.TrimSpace(adminFormat))
	}
	return vfs.Key(raw), nil
}

func (a *admin) use(key vfs.Key) {
	next := &adminKey{credentials: key.Credentials("")}
	next.valid, next.withdraw = context.WithCancel(context.Background())
	if old := a.key.Swap(next); old != nil {
		old.withdraw()
	}
}

func (a *admin) credentials() vfs.Credentials { return a.key.Load().credentials }

// give returns credentials that last until the next rotation, whatever happens to the machine.
func (a *admin) give(rotate bool) (vfs.Credentials, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if rotate || !a.stored {
		key := vfs.NewKey()
		// The old key goes even if the disk fails, and the next call then stores another.
		a.use(key)
		err := disk.ReplaceFile(disk.Host{}, a.state.AdminKey(), fmt.Appendf(nil, "%s%x\n", adminFormat, key[:]))
		if a.stored = err == nil; err != nil {
			return vfs.Credentials{}, control.Errorf(control.Failed, "store the admin key: %v", err).
				WithHint("Put the disk right, and repeat the command. Until then, a restart brings back any earlier key.")
		}
	}
	return a.credentials(), nil
}

func (s *server) AdminAccess(_ context.Context, req control.AdminRequest) (control.AdminAccess, error) {
	c, err := s.admin.give(req.Rotate)
	if err != nil {
		return control.AdminAccess{}, err
	}
	if req.Rotate {
		s.Logger.Info("replaced the admin key")
	}
	return control.AdminAccess{Token: c.Token, URL: s.endpoint(control.HTTP), S3: s.s3Access(c, "")}, nil
}

// withdrawable ends the commands, checks, scripts and watches of the admin token when it is replaced, since they could go on for good.
type withdrawable struct {
	control.Service
	admin *admin
}

func (w withdrawable) Exec(ctx context.Context, req control.ExecRequest, send func(control.ExecEvent) error) error {
	return w.whileValid(ctx, func(ctx context.Context) error { return w.Service.Exec(ctx, req, send) })
}

func (w withdrawable) Watch(ctx context.Context, req control.WatchRequest, send func(control.Event) error) error {
	return w.whileValid(ctx, func(ctx context.Context) error { return w.Service.Watch(ctx, req, send) })
}

func (w withdrawable) Commit(ctx context.Context, req control.CommitRequest) (result control.Committed, err error) {
	err = w.whileValid(ctx, func(ctx context.Context) (err error) {
		result, err = w.Service.Commit(ctx, req)
		return err
	})
	return result, err
}

func (w withdrawable) Shell(ctx context.Context, req control.ShellRequest) (result control.ShellResult, err error) {
	err = w.whileValid(ctx, func(ctx context.Context) (err error) {
		result, err = w.Service.Shell(ctx, req)
		return err
	})
	return result, err
}

func (w withdrawable) whileValid(ctx context.Context, run func(context.Context) error) error {
	if control.KeyFrom(ctx) != nil { // a session's token
		return run(ctx)
	}
	return runUntil(ctx, w.admin.key.Load().valid, run, api.Withdrawn())
}

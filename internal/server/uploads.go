package server

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

const expiryInterval = time.Hour

// expireUploads also runs at the start, or a server that is restarted often would never do it.
func (s *server) expireUploads(ctx context.Context) {
	ticker := time.NewTicker(expiryInterval)
	defer ticker.Stop()
	for {
		for _, sn := range s.sessions.List() {
			if ctx.Err() != nil {
				return
			}
			if err := s.expireUploadsOf(sn); err != nil {
				s.Logger.Warn("could not expire old uploads", "session", sn.Name(), "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *server) expireUploadsOf(sn *session.Session) error {
	export := sn.Export(false)
	if vfs.IsReadOnly(export.FS) {
		return nil
	}
	if err := s.gateway.ExpireUploads(export); !errors.Is(err, syscall.ESTALE) { // closed meanwhile
		return err
	}
	return nil
}

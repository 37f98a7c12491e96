package server

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/statedir"
)

func TestCommandWaitsForStartWhileStatusFails(t *testing.T) {
	for name, c := range map[string]struct {
		settle func(*controlSocket)
		want   string
	}{
		"ready":  {(*controlSocket).open, "the limit must be"}, // the command's own answer
		"failed": {func(c *controlSocket) { c.fail(errors.New("port in use")) }, "did not start: port in use"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &server{Config: Config{State: statedir.Dir(t.TempDir()), Logger: slog.New(slog.DiscardHandler)}}
			socket, err := listenControl(t.Context(), s)
			if err != nil {
				t.Fatal(err)
			}
			defer socket.shutdown()
			client := control.NewClient(s.State.Socket())
			answer := make(chan error, 1)
			go func() {
				_, err := control.OpLog.Call(t.Context(), client, control.LogRequest{Limit: -1})
				answer <- err
			}()
			if _, err := control.OpStatus.Call(t.Context(), client, control.None{}); err == nil || control.AsError(err).Kind != control.Unavailable {
				t.Errorf("status during the start: %v", err)
			}
			c.settle(socket)
			if err := <-answer; err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

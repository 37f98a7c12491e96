package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/workspace"
)

// maxLog bounds the commits in one answer.
const maxLog = 100_000

func (s *server) Status(context.Context, control.None) (control.Status, error) {
	return s.status(), nil
}

func (s *server) status() control.Status {
	status := control.Status{
		PID: os.Getpid(), Version: s.Version, State: control.Path(s.State), Started: s.started,
		ReadOnly: s.ReadOnly, Listen: s.addresses, Sessions: len(s.sessions.List()),
		Connections: map[control.Protocol]int{}, Requests: map[control.Protocol]map[string]uint64{},
	}
	if err := s.sessions.Health(); err != nil {
		status.Problem = control.Escape(err.Error())
	}
	for _, w := range s.workspaces {
		d := w.Describe()
		status.Workspaces = append(status.Workspaces, control.Workspace{
			Name: w.Name(), Kind: string(d.Kind), Location: control.Path(d.Location),
			Branch: d.Branch, Follows: d.Follows, ReadOnly: d.ReadOnly, Root: control.Path(d.Root), Warning: cmp.Or(outageWarning(d), stallWarning(d)),
		})
	}
	for proto, f := range s.frontEnds {
		stats := f.Stats()
		status.Connections[proto], status.Requests[proto] = stats.Connections, map[string]uint64{}
		maps.Copy(status.Requests[proto], stats.Requests)
	}
	return status
}

func outageWarning(d workspace.Description) string {
	if d.Outage == nil {
		return ""
	}
	return control.Escape(fmt.Sprintf("Commits, new sessions and files that are not cached fail for now: %v", d.Outage))
}

// stallWarning says so if the branch that sessions start from has fallen behind the one that it follows.
func stallWarning(d workspace.Description) string {
	if len(d.Stalled) == 0 {
		return ""
	}
	return fmt.Sprintf("%[1]s lacks the newest commits of %[2]s, since the two conflict in %[3]s. Merge %[1]s into %[2]s with git.",
		d.Branch, d.Follows, control.Path(d.Stalled[0]))
}

func (s *server) Log(ctx context.Context, req control.LogRequest) ([]control.LogEntry, error) {
	if req.Limit < 0 || req.Limit > maxLog {
		return nil, control.Errorf(control.Invalid, "the limit must be from 1 to %d", maxLog)
	}
	w, err := s.workspace(req.Workspace)
	if err != nil {
		return nil, err
	}
	commits, err := w.Log(ctx, cmp.Or(req.Limit, control.DefaultLog))
	if err != nil {
		return nil, s.explain(fmt.Errorf("read the history of %s: %w", w.Name(), err), "")
	}
	log := make([]control.LogEntry, len(commits))
	for i, c := range commits {
		log[i] = control.LogEntry{Commit: c.Commit.String(), Author: c.Author, Time: c.Time, Message: c.Message}
	}
	return log, nil
}

package server

import (
	"context"

	"github.com/wsfsd/wsfsd/internal/api"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/routes"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/workspace"
)

// backend returns the API, whose watches end with stopping.
func (s *server) backend(stopping context.Context) api.Backend {
	return api.Backend{Service: stoppable{s, stopping}, WithTree: s.withTree, Version: s.Version}
}

func (s *server) newHTTP(stopping context.Context) *api.Server {
	log := s.Logger.With("protocol", control.HTTP)
	workspaces := map[string]*workspace.Workspace{}
	for _, w := range s.workspaces {
		workspaces[w.Name()] = w
	}
	config := api.Config{
		Backend: s.backend(stopping), Exports: s.sessions.Exports(), AdminToken: func() string { return s.admin.credentials().Token },
		Hosts: s.HTTPHosts, Public: routes.New(s.Routes, workspaces, log), Log: log,
	}
	config.Service = withdrawable{config.Service, s.admin}
	if s.cert != nil {
		config.Certificate = s.cert.leaf
	}
	return api.New(config)
}

// sessionFor finds a session that the request may use. A session's token is told
// nothing of the others, not even whether they exist.
func (s *server) sessionFor(ctx context.Context, name string) (*session.Session, error) {
	key := control.KeyFrom(ctx)
	if key == nil {
		return s.session(name)
	}
	if name != key.Name {
		return nil, control.Errorf(control.Refused, "this token opens only the session %s", key.Name).WithHint("Give that as the name.")
	}
	sn, err := s.sessions.Get(name)
	if err != nil || key != sn.Export(false) && key != sn.Export(true) {
		return nil, control.Errorf(control.Unauthorized, "this token has been withdrawn").WithHint("`wsfsd access %s` prints the present one.", name)
	}
	return sn, nil
}

package rig

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// ServerConfig says how to run wsfsd.
type ServerConfig struct {
	Binary string
	Dir    string   // an existing folder for the state and the log. Keep it short: it holds a unix socket.
	Args   []string // for serve: the repository, and any flags
	Env    []string // added to the environment
	Prefix []string // a command that executes the rest of its arguments, such as taskset or nsenter
}

// Listen holds a server's addresses.
type Listen struct {
	P9  string `json:"9p"`
	NFS string `json:"nfs"`
	S3  string `json:"s3"`
}

// Server is a running `wsfsd serve`.
type Server struct {
	*Process
	Listen Listen
	config ServerConfig
}

// Serve starts a server on free loopback ports, and waits until it is ready.
func Serve(config ServerConfig) (*Server, error) {
	s := &Server{config: config}
	for _, addr := range []*string{&s.Listen.P9, &s.Listen.NFS, &s.Listen.S3} {
		var err error
		if *addr, err = FreeAddr(); err != nil {
			return nil, err
		}
	}
	return s, s.Start()
}

// Start starts the server again after Stop or Kill, with the same state and ports.
func (s *Server) Start() error {
	serve := []string{"serve", "--9p", s.Listen.P9, "--nfs", s.Listen.NFS, "--s3", s.Listen.S3}
	p, err := Start(s.Command(append(serve, s.config.Args...)...), filepath.Join(s.config.Dir, "serve.log"))
	if err != nil {
		return err
	}
	s.Process = p
	return p.Await(func() error {
		_, err := s.Run("status")
		return err
	})
}

// State returns the state directory.
func (s *Server) State() string { return filepath.Join(s.config.Dir, "state") }

// Command returns a wsfsd command that is aimed at this server.
func (s *Server) Command(args ...string) *exec.Cmd {
	argv := slices.Concat(s.config.Prefix, []string{s.config.Binary}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.config.Dir
	cmd.Env = slices.Concat(cmd.Environ(), s.config.Env, []string{"WSFSD_STATE=" + s.State()})
	return cmd
}

// Run runs a wsfsd command, as Output does.
func (s *Server) Run(args ...string) (string, error) { return Output(s.Command(args...)) }

// JSON runs a wsfsd command with --json, and decodes what it prints.
func JSON[T any](s *Server, args ...string) (result T, err error) {
	out, err := s.Run(slices.Concat(args, []string{"--json"})...)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal([]byte(out), &result); err != nil {
		return result, fmt.Errorf("wsfsd %s printed %q: %w", args[0], out, err)
	}
	return result, nil
}

// Access is a key in the forms that `wsfsd access` prints.
type Access struct {
	Export string `json:"export"`
	Token  string `json:"token"`
	S3     struct {
		Endpoint  string `json:"endpoint"`
		Bucket    string `json:"bucket"`
		AccessKey string `json:"access_key"`
		SecretKey string `json:"secret_key"`
	} `json:"s3"`
}

// Access runs `wsfsd access`.
func (s *Server) Access(session string, flags ...string) (Access, error) {
	return JSON[Access](s, append([]string{"access", session}, flags...)...)
}

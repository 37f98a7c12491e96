package protonfs

// The times of NFSv4, in seconds.
const (
	LeaseTime  = int(leaseTime)
	PausedTime = int(pausedTime)
	GraceTime  = int(graceTime)
)

// MaxClients is the most NFSv4 clients.
const MaxClients = maxClients

// Pass lets that many seconds go by for NFSv4's leases.
func (s *Server) Pass(seconds int) {
	for range seconds {
		s.clients.sweep()
	}
}

// Holding returns the number of NFSv4 clients, and of their opens, lock owners and delegations.
func (s *Server) Holding() (clients, states int) {
	s.clients.mu.Lock()
	defer s.clients.mu.Unlock()
	return len(s.clients.clients), int(s.clients.states.Load())
}

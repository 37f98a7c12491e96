package server

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/unixsock"
)

// portWait covers a killed server, whose ports can outlast its lock for a moment.
const portWait = 250 * time.Millisecond

// Listener is a protocol that a server can listen for.
type Listener struct {
	Protocol control.Protocol
	Title    string
	Default  control.Address
	Optional bool // off until it is asked for, or needed
}

// Listeners lists them, in the order in which they are opened and shown.
func Listeners() []Listener {
	return []Listener{
		{control.NineP, "9P", "127.0.0.1:5640", false},
		{control.NFS, "NFS and MOUNT", "127.0.0.1:2049", false},
		{control.S3, "S3", "127.0.0.1:9000", false},
		{control.HTTP, "the HTTP API and routes", "127.0.0.1:5641", true},
	}
}

// endpoint is an address that has been checked: a socket's path, or else an IP address and a port.
type endpoint struct {
	proto control.Protocol
	path  string
	addr  netip.AddrPort
}

func resolveEndpoints(config *Config) ([]endpoint, error) {
	var endpoints []endpoint
	for _, l := range Listeners() {
		addr := config.Listen[l.Protocol]
		if addr == "" && l.Protocol == control.HTTP && len(config.Routes) > 0 {
			addr = l.Default
		}
		if addr == "" || addr == control.Off {
			continue
		}
		e, err := resolveEndpoint(l.Protocol, addr)
		if err != nil {
			return nil, control.Errorf(control.Invalid, "--%s %s: %v", l.Protocol, addr, err).
				WithHint("An address is HOST:PORT, such as %s, or unix:PATH, or off.", l.Default)
		}
		if e.path == "" && !e.addr.Addr().IsLoopback() && !config.AllowRemote {
			return nil, control.Errorf(control.Invalid, "--%s %s is not a loopback address", l.Protocol, addr).
				WithHint("Add --allow-remote if you trust the network: 9P and NFS carry keys and files unencrypted.")
		}
		endpoints = append(endpoints, e)
	}
	return endpoints, nil
}

// resolveEndpoint resolves a host name once, so that the address that is checked is the one that is bound.
func resolveEndpoint(proto control.Protocol, addr control.Address) (e endpoint, err error) {
	e.proto = proto
	if path, ok := addr.Unix(); ok {
		if path == "" {
			return e, errors.New("the path is missing")
		}
		e.path, err = filepath.Abs(path)
		return e, err
	}
	_, port, err := net.SplitHostPort(string(addr))
	if err != nil {
		return e, errors.New("not an address")
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return e, errors.New("the port is not a number from 0 to 65535")
	}
	tcp, err := net.ResolveTCPAddr("tcp", string(addr))
	if err != nil {
		return e, err
	}
	ip := netip.IPv6Unspecified() // every address of both families
	if tcp.IP != nil {
		ip = tcp.AddrPort().Addr().Unmap()
	}
	e.addr = netip.AddrPortFrom(ip, uint16(tcp.Port))
	return e, nil
}

// listen binds every port before the state is recovered: a port in use is then
// reported at once, and an NFS client that reconnects early just waits.
func (s *server) listen(ctx context.Context, endpoints []endpoint) error {
	s.listeners, s.addresses = map[control.Protocol]net.Listener{}, map[control.Protocol]control.Address{}
	for _, l := range Listeners() {
		s.addresses[l.Protocol] = control.Off
	}
	for _, e := range endpoints {
		l, err := e.listen(ctx)
		if err != nil {
			return e.explain(err)
		}
		s.listeners[e.proto], s.addresses[e.proto] = l, control.Address(l.Addr().String())
		if e.path != "" {
			s.addresses[e.proto] = control.Address(e.String())
		}
		s.closers = append(s.closers, func() error {
			l.Close() // its front end has closed it already, unless the start failed
			return nil
		})
	}
	return nil
}

func (e endpoint) String() string {
	if e.path != "" {
		return "unix:" + e.path
	}
	return e.addr.String()
}

// listen relies on the net package's SO_REUSEADDR to get a port back while the
// last server's connections are in TIME_WAIT.
func (e endpoint) listen(ctx context.Context) (net.Listener, error) {
	if e.path != "" {
		return unixsock.Listen(ctx, e.path)
	}
	network := "tcp"
	if e.addr.Addr().Is4() {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too
	}
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	for start := time.Now(); ; time.Sleep(portWait / 25) {
		l, err := config.Listen(ctx, network, e.addr.String())
		if !errors.Is(err, syscall.EADDRINUSE) || time.Since(start) > portWait {
			return l, err
		}
	}
}

func (e endpoint) explain(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	failure := control.Errorf(control.Failed, "cannot listen for %s on %s: %v", e.proto, e, err)
	switch {
	case e.path != "":
		return failure.WithHint("Pass --%s unix:PATH with a free name in a directory that you can write.", e.proto)
	case errors.Is(err, syscall.EADDRINUSE):
		return failure.WithHint("Stop what uses that port, or pass --%[1]s with another, or --%[1]s off.\n"+
			"Port 0 picks a free one, as in: wsfsd serve --9p 127.0.0.1:0 --nfs 127.0.0.1:0 --s3 127.0.0.1:0", e.proto)
	case errors.Is(err, fs.ErrPermission):
		return failure.WithHint("Pass --%s with a port above 1023.", e.proto)
	}
	return failure.WithHint("Pass --%s with an address of this machine.", e.proto)
}

// CheckListen reports whether a server could listen at addr now.
func CheckListen(ctx context.Context, proto control.Protocol, addr control.Address) error {
	e, err := resolveEndpoint(proto, addr)
	if err != nil {
		return err
	}
	l, err := e.listen(ctx)
	if err != nil {
		return e.explain(err)
	}
	return l.Close()
}

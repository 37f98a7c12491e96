package control

import (
	"net/netip"
	"strings"
)

// Address is where a listener is: HOST:PORT, unix:PATH or Off.
type Address string

// Off is the address of a listener that is turned off.
const Off Address = "off"

// Unix returns the path of a unix socket.
func (a Address) Unix() (path string, ok bool) { return strings.CutPrefix(string(a), "unix:") }

// TCP returns the IP address and the port of a TCP listener.
func (a Address) TCP() (netip.AddrPort, bool) {
	addr, err := netip.ParseAddrPort(string(a))
	return addr, err == nil
}

// Local returns where a client on the server's own machine finds a TCP listener.
func (a Address) Local() netip.AddrPort {
	addr, _ := a.TCP()
	if addr.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), addr.Port())
	}
	return addr
}

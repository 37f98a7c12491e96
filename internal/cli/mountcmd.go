package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/unixsock"
)

// mountProto is a kernel client.
type mountProto string

const (
	mountNFS3 mountProto = "nfs3"
	mountNFS4 mountProto = "nfs4"
	mount9P   mountProto = "9p"
)

const (
	// Any holder of the key can make a setuid file or a device that belongs to
	// root, so the mount must not honour them. Reads never move atime on the
	// server, and noatime spares the client asking.
	commonOptions = "noatime,nosuid,nodev"

	// cache=none breaks shared mappings, and so SQLite's WAL. cache=loose never
	// sees outside changes. access=client has the kernel check modes, since 9P
	// carries no groups.
	ninePOptions = "version=9p2000.L,msize=1048576,cache=mmap,access=client"

	// nolock keeps locks inside the guest, with no rpc.statd. noacl spares
	// probing for a side protocol that is not served.
	nfs3Options = "nolock,noacl"

	// actimeo is how many seconds an outside change can go unseen; the default is up to 60.
	nfsOptions = "rsize=1048576,wsize=1048576,actimeo=3"

	hostUsage = "the server's address as the client sees it, such as 10.0.2.2 from a QEMU guest"
)

// hostFlag is an IP address or a host name.
type hostFlag string

func (h *hostFlag) String() string { return string(*h) }
func (*hostFlag) Type() string     { return "HOST" }

func (h *hostFlag) Set(s string) error {
	if ip, err := netip.ParseAddr(strings.Trim(s, "[]")); err == nil {
		s = ip.Unmap().String()
	} else if strings.HasPrefix(s, "-") || strings.ContainsAny(s, ":/,") {
		return errors.New("give an IP address or a host name, with no port")
	}
	*h = hostFlag(s)
	return checkPrintable(s)
}

// mount is what a mount line is made from.
type mount struct {
	proto  mountProto
	dir    string
	host   hostFlag
	xattrs bool
}

// mountLine is the result of mount-cmd.
type mountLine struct {
	Command string `json:"command"`
}

func (a *app) mountCmdCommand() *cobra.Command {
	var (
		req control.AccessRequest
		m   mount
	)
	cmd := a.onSession(&cobra.Command{
		Use:   "mount-cmd NAME DIR",
		Short: "Print the line that mounts a session in a Linux guest",
		Long: `Print one shell line that makes DIR and mounts the session there. Run it as root.

The line holds the session's key. An NFS mount survives a restart of the server.
With nfs4 and 9p, locks hold between guests.

The guest needs only its kernel's client, unless --host is a name. If mount says
"No such device", "unknown filesystem type" or "bad option", that client is missing:
install the kernel's modules (nfsv3, nfsv4, or 9p and 9pnet_fd), or try another --proto.`,
		Example: `  wsfsd mount-cmd fix-login /mnt/ws --host 10.0.2.2
  sudo sh -c "$(wsfsd mount-cmd fix-login /mnt/ws --proto 9p)"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name, req.MountAt, m.dir = args[0], control.Path(args[1]), args[1]
			if err := checkPrintable(m.dir); err != nil {
				return err
			}
			if m.xattrs && m.proto == mountNFS3 {
				return control.Errorf(control.Invalid, "NFSv3 has no extended attributes").WithHint("Add --proto nfs4 or --proto 9p.")
			}
			key, err := call(cmd.Context(), a, control.OpAccess, req)
			if err != nil {
				return err
			}
			line, err := m.line(key)
			if err != nil {
				return err
			}
			a.noteHost(m, key)
			return show(a, mountLine{line}, func(p *page, l mountLine) { p.line("%s", l.Command) })
		},
	})
	addChoice(cmd, &m.proto, "proto", "the protocol", mountNFS3, mountNFS4, mount9P)
	cmd.Flags().Var(&m.host, "host", hostUsage)
	cmd.Flags().BoolVar(&req.ReadOnly, "read-only", false, "use the key that cannot write")
	cmd.Flags().BoolVar(&m.xattrs, "xattrs", false, "allow extended attributes: nfs4 then needs version 4.2, and 9p a request for each write")
	return cmd
}

func (a *app) noteHost(m mount, key control.Access) {
	if addr := key.Listen[m.listener()].Local(); m.host == "" && addr.Addr().IsLoopback() {
		a.note("%s reaches the server from this machine only. For a QEMU guest add --host 10.0.2.2", addr.Addr())
	}
}

func (m mount) listener() control.Protocol {
	if m.proto == mount9P {
		return control.NineP
	}
	return control.NFS
}

func (m mount) line(key control.Access) (string, error) {
	addr := key.Listen[m.listener()]
	if addr == control.Off {
		return "", listenerOff(m.listener()).WithHint("Choose another --proto, or restart the server without `--%s off`.", m.listener())
	}
	fsType, build := "nfs", m.nfs
	if m.proto == mount9P {
		fsType, build = "9p", m.nineP
	}
	source, options, err := build(addr, key.Export)
	if err != nil {
		return "", err
	}
	options += "," + commonOptions
	if key.ReadOnly {
		options += ",ro"
	}
	dir := m.dir
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return fmt.Sprintf("mkdir -p %[1]s && mount -t %[2]s -o %[3]s %[4]s %[1]s", quote(dir), fsType, quote(options), source), nil
}

// nineP returns the source, as a shell word, and the options.
func (m mount) nineP(addr control.Address, export string) (source, options string, err error) {
	options = ninePOptions + ",aname=" + export
	if !m.xattrs {
		options += ",noxattr"
	}
	if path, ok := addr.Unix(); ok {
		return quote(path), "trans=unix," + options, m.checkSocket(path)
	}
	local := addr.Local()
	host := cmp.Or(string(m.host), local.Addr().String())
	source = quote(host)
	if _, err := netip.ParseAddr(host); err != nil {
		// 9P has no mount helper to resolve a name, and the kernel takes only an address.
		source = `"$(getent ahostsv4 ` + source + ` | sed 's/ .*//;q')"`
	}
	return source, fmt.Sprintf("trans=tcp,port=%d,%s", local.Port(), options), nil
}

func (m mount) checkSocket(path string) error {
	const hint = "Restart the server with --9p HOST:PORT, or with a shorter unix:PATH."
	switch {
	case m.host != "":
		return control.Errorf(control.Failed, "9P listens on the unix socket %s, which has no host", path).
			WithHint("Leave out --host, or restart the server with --9p HOST:PORT.")
	case len(path) > unixsock.MaxPath:
		return control.Errorf(control.Failed, "the kernel cannot mount %s: its path is over %d bytes", path, unixsock.MaxPath).WithHint(hint)
	}
	return checkPrintable(path)
}

// nfs returns the source, as a shell word, and the options. Naming every port
// and transport keeps the client from asking rpcbind.
func (m mount) nfs(addr control.Address, export string) (source, options string, err error) {
	if path, ok := addr.Unix(); ok {
		return "", "", control.Errorf(control.Failed, "NFS listens on the unix socket %s, which Linux cannot mount", path).
			WithHint("Add --proto 9p, or restart the server with --nfs HOST:PORT.")
	}
	local := addr.Local()
	host, transport := cmp.Or(string(m.host), local.Addr().String()), "tcp"
	ip, ipErr := netip.ParseAddr(host)
	if ip.Is6() {
		host, transport = "["+host+"]", "tcp6"
	}
	options = fmt.Sprintf("proto=%s,port=%d", transport, local.Port())
	switch {
	case m.proto == mountNFS3:
		options = fmt.Sprintf("vers=3,%s,mountproto=%s,mountport=%d,%s", options, transport, local.Port(), nfs3Options)
	case m.xattrs:
		options = "vers=4.2," + options
	default: // which more kernels are built with
		options = "vers=4.1," + options
	}
	if ipErr == nil {
		options += ",addr=" + ip.String() // With it, the kernel mounts without mount.nfs.
	}
	return quote(host + ":" + export), options + "," + nfsOptions, nil
}

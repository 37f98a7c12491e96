// Package msg is the encoding of 9P2000.L, without allocation. Package p9 has
// the types of the fields, but exports neither the numbers nor a codec.
package msg

// Type is the number of a message. A reply's is one more than its request's.
type Type uint8

// The requests, and the reply that can answer any of them.
const (
	Rlerror      Type = 7
	Tstatfs      Type = 8
	Tlopen       Type = 12
	Tlcreate     Type = 14
	Tsymlink     Type = 16
	Tmknod       Type = 18
	Trename      Type = 20
	Treadlink    Type = 22
	Tgetattr     Type = 24
	Tsetattr     Type = 26
	Txattrwalk   Type = 30
	Txattrcreate Type = 32
	Treaddir     Type = 40
	Tfsync       Type = 50
	Tlock        Type = 52
	Tgetlock     Type = 54
	Tlink        Type = 70
	Tmkdir       Type = 72
	Trenameat    Type = 74
	Tunlinkat    Type = 76
	Tversion     Type = 100
	Tauth        Type = 102
	Tattach      Type = 104
	Tflush       Type = 108
	Twalk        Type = 110
	Tread        Type = 116
	Twrite       Type = 118
	Tclunk       Type = 120
	Tremove      Type = 122
)

// Fid is a client's name for a file.
type Fid uint32

// NoFid stands for no fid.
const NoFid = ^Fid(0)

// Version is the name of the protocol in Tversion.
const Version = "9P2000.L"

// The flags of Tlopen and Tlcreate beyond the p9.OpenFlags modes. They have
// these values on every architecture.
const (
	OpenNoAccess  = 3 // a mode that only keeps the node alive
	OpenExclusive = 0o200
	OpenTruncate  = 0o1000
	OpenAppend    = 0o2000
	OpenDataSync  = 0o10000
	OpenDirectory = 0o200000
	OpenSync      = 0o4000000
)

// RemoveDir is the flag of Tunlinkat that makes it rmdir.
const RemoveDir = 0x200

// LockBlock is the flag of a Tlock whose sender will wait.
const LockBlock = 1

// The bits of Tsetattr's valid field. A time without its Given bit is the present.
const (
	SetMode = 1 << iota
	SetUID
	SetGID
	SetSize
	SetAtime
	SetMtime
	SetCtime
	SetAtimeGiven
	SetMtimeGiven
)

// The masks of Tgetattr.
const (
	AttrSize  = 0x200
	AttrBasic = 0x7ff // all the attributes of stat(2)
	// AttrNewInode is what Linux asks for at each lookup. For a stat it asks for more.
	AttrNewInode = 0x17ff
)

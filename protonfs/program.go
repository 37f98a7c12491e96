package protonfs

import (
	"errors"
	"math"

	"github.com/wsfsd/wsfsd/internal/xdr"
)

// The numbers of the programs that are served.
const (
	nfsProgram   = 100003
	mountProgram = 100005
)

var (
	// errGarbage means that the arguments did not decode.
	errGarbage = errors.New("malformed arguments")
	// errNoReply means that a call goes unanswered.
	errNoReply = errors.New("no reply")
)

// procedure is one that a client can call.
type procedure struct {
	name string
	// run writes the result, or returns errGarbage, errNoReply or vfs.ErrWouldBlock.
	run func(*call) error
	// fail writes a result in place of one that was lost. If it is nil, RPC reports the loss.
	fail func(w *xdr.Writer, cause error)
	op   int // the index in programTable.procedures
}

func (*call) null() error { return nil }

// program is one version of an RPC program.
type program struct {
	number, version uint32
	first, count    int // its part of programTable.procedures
}

// programTable is all that the server can be asked to do.
type programTable struct {
	programs   []program
	procedures []procedure
}

func (t *programTable) add(number, version uint32, procedures []procedure) {
	t.programs = append(t.programs, program{number, version, len(t.procedures), len(procedures)})
	for _, p := range procedures {
		p.op = len(t.procedures)
		t.procedures = append(t.procedures, p)
	}
}

// counter adds a name that requests can be counted under, and returns its op.
func (t *programTable) counter(name string) int {
	t.procedures = append(t.procedures, procedure{name: name})
	return len(t.procedures) - 1
}

func (t *programTable) find(number, version, proc uint32) (*procedure, acceptStat) {
	stat := rpcNoProgram
	for _, p := range t.programs {
		switch {
		case p.number != number:
		case p.version != version:
			stat = rpcNoVersion
		case proc >= uint32(p.count):
			return nil, rpcNoProcedure
		default:
			return &t.procedures[p.first+int(proc)], rpcSuccess
		}
	}
	return nil, stat
}

func (t *programTable) versions(number uint32) (low, high uint32) {
	low = math.MaxUint32
	for _, p := range t.programs {
		if p.number == number {
			low, high = min(low, p.version), max(high, p.version)
		}
	}
	return low, high
}

// byOp returns the procedure of a wire.Request.Op, or nil if there is none.
func (t *programTable) byOp(op int) *procedure {
	if op < 0 || op >= len(t.procedures) {
		return nil
	}
	return &t.procedures[op]
}

func (t *programTable) names() []string {
	names := make([]string, len(t.procedures))
	for i, p := range t.procedures {
		names[i] = p.name
	}
	return names
}

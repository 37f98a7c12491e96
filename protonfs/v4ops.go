package protonfs

// The numbers of the operations that the loop of a COMPOUND must know.
const (
	opFirst    = 3
	opGetAttr  = 9
	opSetAttr  = 34
	opSequence = 53
	opLastV41  = 58
	opLastV42  = 75
	opIllegal  = 10044
)

// trait is a set of facts about an operation.
type trait uint8

const (
	onHandle trait = 1 << iota // needs a current handle, which may be the pseudo-root's
	onTree                     // needs a current handle in an export
	once                       // must not run twice
	edits                      // changes the tree
	contends                   // can wait for a delegation to come back
	alone                      // needs no SEQUENCE
	prelude                    // does not name the COMPOUND in Stats

	mutation = onTree | once | edits | contends
)

// operation is one that a COMPOUND can hold. Its body writes what follows a
// status of OK. If it returns vfs.ErrWouldBlock it runs again, so it must have changed nothing.
type operation struct {
	name   string
	body   func(*compound) error
	traits trait
	op     int // in Stats
}

func (o *operation) is(t trait) bool { return o.traits&t != 0 }

// operationTable is indexed by the operation's number. Those with no body are not supported.
type operationTable [opLastV42 + 1]operation

func v4Operations(programs *programTable) *operationTable {
	type x = compound
	table := &operationTable{
		3:          {name: "access", body: (*x).access, traits: onHandle},
		4:          {name: "close", body: (*x).close, traits: onTree | once},
		5:          {name: "commit", body: (*x).commit, traits: onTree},
		6:          {name: "create", body: (*x).create, traits: mutation},
		8:          {name: "delegreturn", body: (*x).delegReturn, traits: onTree | once},
		opGetAttr:  {name: "getattr", body: (*x).getAttr, traits: onHandle},
		10:         {name: "getfh", body: (*x).getFH, traits: onHandle | prelude},
		11:         {name: "link", body: (*x).link, traits: mutation},
		12:         {name: "lock", body: (*x).lock, traits: onTree | once | contends},
		13:         {name: "lockt", body: (*x).lockT, traits: onTree | contends},
		14:         {name: "locku", body: (*x).lockU, traits: onTree | once},
		15:         {name: "lookup", body: (*x).lookup, traits: onHandle},
		16:         {name: "lookupp", body: (*x).lookupP, traits: onHandle},
		17:         {name: "nverify", body: (*x).nverify, traits: onHandle},
		18:         {name: "open", body: (*x).open, traits: onTree | once},
		21:         {name: "open_downgrade", body: (*x).openDowngrade, traits: onTree | once},
		22:         {name: "putfh", body: (*x).putFH, traits: prelude},
		23:         {name: "putpubfh", body: (*x).putRootFH, traits: prelude},
		24:         {name: "putrootfh", body: (*x).putRootFH, traits: prelude},
		25:         {name: "read", body: (*x).read, traits: onTree},
		26:         {name: "readdir", body: (*x).readDir, traits: onHandle},
		27:         {name: "readlink", body: (*x).readLink, traits: onTree},
		28:         {name: "remove", body: (*x).remove, traits: mutation},
		29:         {name: "rename", body: (*x).rename, traits: mutation},
		31:         {name: "restorefh", body: (*x).restoreFH, traits: prelude},
		32:         {name: "savefh", body: (*x).saveFH, traits: onHandle | prelude},
		33:         {name: "secinfo", body: (*x).secInfo, traits: onHandle},
		opSetAttr:  {name: "setattr", body: (*x).setAttr, traits: mutation},
		37:         {name: "verify", body: (*x).verify, traits: onHandle},
		38:         {name: "write", body: (*x).write, traits: onTree | once | contends},
		40:         {name: "backchannel_ctl", body: (*x).backChannelCtl},
		41:         {name: "bind_conn_to_session", body: (*x).bindConnToSession, traits: alone},
		42:         {name: "exchange_id", body: (*x).exchangeID, traits: alone},
		43:         {name: "create_session", body: (*x).createSession, traits: alone},
		44:         {name: "destroy_session", body: (*x).destroySession, traits: alone},
		45:         {name: "free_stateid", body: (*x).freeStateID, traits: once},
		52:         {name: "secinfo_no_name", body: (*x).secInfoNoName, traits: onHandle},
		opSequence: {name: "sequence", body: (*x).sequence},
		55:         {name: "test_stateid", body: (*x).testStateID},
		57:         {name: "destroy_clientid", body: (*x).destroyClientID, traits: alone},
		58:         {name: "reclaim_complete", body: (*x).reclaimComplete, traits: once},
		72:         {name: "getxattr", body: (*x).getXattr, traits: onTree},
		73:         {name: "setxattr", body: (*x).setXattr, traits: mutation},
		74:         {name: "listxattrs", body: (*x).listXattrs, traits: onTree},
		75:         {name: "removexattr", body: (*x).removeXattr, traits: mutation},
	}
	for i := range table {
		if o := &table[i]; o.body != nil && !o.is(prelude) {
			o.op = programs.counter("v4_" + o.name)
		}
	}
	return table
}

func v4Procedures() []procedure {
	return []procedure{{name: "v4_null", run: (*call).null}, {name: "v4_compound", run: (*call).compound}}
}

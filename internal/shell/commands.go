package shell

// class says when a command may run.
type class uint8

const (
	builtin class = iota // part of the language, so always
	reader
	writer
)

// rawArguments is the flagSpec of a command that reads its own arguments.
const rawArguments flagSpec = "raw"

type command struct {
	run   func(*call)
	class class
	flags flagSpec
}

func commandTable() map[string]command {
	const headFlags = "#n n|lines= c|bytes= q|quiet|silent v|verbose"
	nothing := command{func(*call) {}, builtin, rawArguments}
	return map[string]command{
		":": nothing, "true": nothing, "wait": nothing,
		"false":     {func(c *call) { c.code = 1 }, builtin, rawArguments},
		"echo":      {echo, builtin, rawArguments},
		"printf":    {printf, builtin, "+ v="},
		"test":      {test, builtin, rawArguments},
		"[":         {test, builtin, rawArguments},
		"exit":      {leave, builtin, rawArguments},
		"return":    {leave, builtin, rawArguments},
		"break":     {leaveLoop, builtin, rawArguments},
		"continue":  {leaveLoop, builtin, rawArguments},
		"set":       {set, builtin, rawArguments},
		"shopt":     {shopt, builtin, "s u"},
		"shift":     {shift, builtin, rawArguments},
		"unset":     {unset, builtin, "f v"},
		"read":      {read, builtin, "+ r a= d="},
		"mapfile":   {mapfile, builtin, "t"},
		"readarray": {mapfile, builtin, "t"},
		"eval":      {eval, builtin, rawArguments},
		"source":    {sourceFile, builtin, "+"},
		".":         {sourceFile, builtin, "+"},
		"command":   {runCommand, builtin, "+ v"},
		"type":      {describeCommands, builtin, ""},
		"which":     {describeCommands, builtin, ""},

		"pwd":      {pwd, reader, "L"},
		"cd":       {cd, reader, "L"},
		"ls":       {ls, reader, "a|all A|almost-all l d|directory R|recursive r|reverse t S F|classify p h|human-readable 1 n color? group-directories-first"},
		"cat":      {cat, reader, "n|number b|number-nonblank s|squeeze-blank E|show-ends T|show-tabs v|show-nonprinting A|show-all"},
		"head":     {head, reader, headFlags},
		"tail":     {tail, reader, headFlags},
		"wc":       {wc, reader, "l|lines w|words m|chars c|bytes"},
		"find":     {find, reader, rawArguments},
		"grep":     {grep, reader, grepFlags},
		"rg":       {rg, reader, rgFlags},
		"sort":     {sortLines, reader, "r|reverse n|numeric-sort h|human-numeric-sort V|version-sort f|ignore-case b|ignore-leading-blanks u|unique s|stable z|zero-terminated k|key= t|field-separator="},
		"uniq":     {uniq, reader, "c|count d|repeated u|unique i|ignore-case"},
		"cut":      {cut, reader, "f|fields= c|b|characters|bytes= d|delimiter= s|only-delimited complement output-delimiter="},
		"xargs":    {xargs, reader, "+ 0|null r|no-run-if-empty n|max-args= I= d|delimiter="},
		"basename": {basename, reader, ""},
		"dirname":  {dirname, reader, ""},
		"seq":      {seq, reader, rawArguments},

		"mkdir": {mkdir, writer, "p|parents"},
		"cp":    {cp, writer, "r|R|recursive a|archive p f|force n|no-clobber T|no-target-directory t|target-directory= v|verbose"},
		"mv":    {mv, writer, "f|force n|no-clobber T|no-target-directory t|target-directory= v|verbose"},
		"rm":    {rm, writer, "r|R|recursive f|force d|dir"},
		"touch": {touch, writer, "c|no-create"},
	}
}

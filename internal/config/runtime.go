package config

// RuntimeKind says where a workspace's commands run.
type RuntimeKind string

// The kinds of runtime.
const (
	Sandbox   RuntimeKind = "sandbox"
	Command   RuntimeKind = "command"
	NoRuntime RuntimeKind = "none"
)

// Runtime is a workspace's runtime key. The zero value is a plain sandbox.
type Runtime struct {
	Kind    RuntimeKind
	Env     []string // NAME=VALUE
	Show    []string // of a sandbox
	Net     bool     // of a sandbox
	Command []string // of a launcher
	Dir     string   // of a launcher
}

// readRuntime takes a table, or the kind alone.
func readRuntime(v value) (r Runtime) {
	kind := v
	if _, isTable := v.data.(table); isTable {
		kind = v.required("kind")
	} else if v.data == string(Command) {
		v.fail(`a launcher needs a table: [workspace.NAME.runtime] with kind = "command" and command = ["ssh", "HOST"]`)
		return r
	}
	r.Kind = RuntimeKind(kind.text())
	keys, known := map[RuntimeKind][]string{
		Sandbox: {"kind", "env", "show", "net"}, Command: {"kind", "env", "command", "dir"}, NoRuntime: {"kind"},
	}[r.Kind]
	if !known && r.Kind != "" {
		kind.fail(`must be "sandbox", "command" or "none"`)
	}
	if _, isTable := v.data.(table); !isTable || !known {
		return r
	}
	v.allow(keys...)
	for _, variable := range v.field("env").fields() {
		if !variableName().MatchString(variable.name) {
			variable.fail("is not the name of an environment variable")
		}
		if variable.data == "" {
			r.Env = append(r.Env, variable.name+"=")
		} else {
			r.Env = append(r.Env, variable.name+"="+variable.text())
		}
	}
	for _, path := range v.field("show").items("must be a list of paths") {
		r.Show = append(r.Show, path.path())
	}
	r.Net, r.Dir = v.field("net").boolean(), v.field("dir").text()
	if r.Kind == Command {
		const advice = `must be a list of words, such as ["ssh", "HOST"]`
		command := v.required("command")
		for _, word := range command.items(advice) {
			r.Command = append(r.Command, word.text())
		}
		if command.present() && len(r.Command) == 0 {
			command.fail(advice)
		}
	}
	return r
}

package shell

import (
	"fmt"
	"slices"
	"strings"
)

// flagSpec lists a command's flags, separated by spaces. Each is its names joined
// by "|", with a final "=" if it takes a value, or "?" if it may after an equals
// sign. The first name is the one that the command asks for. The word "+" ends
// the flags at the first operand, and "#x" makes -5 mean -x 5.
type flagSpec string

const maxFlags = 4096

type flag struct{ name, value string }

// flags are in the order in which they were typed.
type flags []flag

func (f flags) has(names ...string) bool { return f.latest(names...) != "" }

// latest returns whichever of the names came last, or "".
func (f flags) latest(names ...string) string {
	for _, given := range slices.Backward(f) {
		if slices.Contains(names, given.name) {
			return given.name
		}
	}
	return ""
}

func (f flags) all(name string) (values []string) {
	for _, given := range f {
		if given.name == name {
			values = append(values, given.value)
		}
	}
	return values
}

func (f flags) last(name string) string {
	if values := f.all(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// find returns the flag that is typed as -x or --long, and its "=" or "?".
func (spec flagSpec) find(typed string) (name, mark string, err error) {
	var known []string
	for entry := range strings.FieldsSeq(string(spec)) {
		if entry == "+" || entry[0] == '#' {
			continue
		}
		bare := strings.TrimRight(entry, "=?")
		name, _, _ = strings.Cut(bare, "|")
		for alias := range strings.SplitSeq(bare, "|") {
			if dashes := len(typed) - len(alias); dashes == min(len(alias), 2) && typed[dashes:] == alias && typed[dashes-1] == '-' {
				return name, entry[len(bare):], nil
			}
		}
		known = append(known, "--"[:min(len(name), 2)]+name)
	}
	if len(known) == 0 {
		return "", "", fmt.Errorf("unknown option %s: it takes none", typed)
	}
	return "", "", fmt.Errorf("unknown option %s: it takes %s", typed, strings.Join(known, " "))
}

// parseFlags follows GNU getopt: flags combine, and may come after operands.
func parseFlags(spec flagSpec, args []string) (found flags, operands []string, err error) {
	_, numeric, _ := strings.Cut(string(spec), "#")
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			return found, append(operands, args...), nil
		case len(arg) < 2 || arg[0] != '-':
			if operands = append(operands, arg); strings.HasPrefix(string(spec), "+") {
				return found, append(operands, args...), nil
			}
			continue
		case numeric != "" && strings.Trim(arg[1:], "0123456789") == "":
			found = append(found, flag{numeric[:1], arg[1:]})
			continue
		}
		for rest := arg[1:]; rest != ""; {
			typed, value, attached := "-"+rest[:1], rest[1:], len(rest) > 1
			long := arg[1] == '-'
			if rest = rest[1:]; long {
				typed, value, attached = strings.Cut(arg, "=")
				rest = ""
			}
			name, mark, err := spec.find(typed)
			switch {
			case err != nil:
				return nil, nil, err
			case mark == "" && long && attached:
				return nil, nil, fmt.Errorf("%s takes no value", typed)
			case mark == "":
				value = ""
			case attached || mark == "?":
				rest = ""
			case len(args) == 0:
				return nil, nil, fmt.Errorf("%s needs a value", typed)
			default:
				value, args = args[0], args[1:]
			}
			if found = append(found, flag{name, value}); len(found) > maxFlags {
				return nil, nil, fmt.Errorf("more than %d options", maxFlags)
			}
		}
	}
	return found, operands, nil
}

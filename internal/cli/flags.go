package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/config"
	"github.com/wsfsd/wsfsd/vfs"
)

// ownerFlag is a UID:GID.
type ownerFlag vfs.Owner

func (o *ownerFlag) String() string { return fmt.Sprintf("%d:%d", o.UID, o.GID) }
func (*ownerFlag) Type() string     { return "UID:GID" }

func (o *ownerFlag) Set(s string) error {
	user, group, _ := strings.Cut(s, ":")
	uid, uidErr := strconv.ParseUint(user, 10, 32)
	gid, gidErr := strconv.ParseUint(group, 10, 32)
	// The highest number means "nobody named" to chown(2) and to 9P.
	if uidErr != nil || gidErr != nil || max(uid, gid) == math.MaxUint32 {
		return errors.New("give two numbers, such as 1000:1000")
	}
	*o = ownerFlag{UID: uint32(uid), GID: uint32(gid)}
	return nil
}

// sizeFlag is a number of bytes, with a unit.
type sizeFlag int64

func (n *sizeFlag) String() string { return strconv.FormatInt(int64(*n), 10) }
func (*sizeFlag) Type() string     { return "SIZE" }

func (n *sizeFlag) Set(s string) error {
	size, err := config.ParseSize(s)
	*n = sizeFlag(size)
	return err
}

// choiceFlag is one of a few words.
type choiceFlag[T ~string] struct {
	value   *T
	choices []T
}

// addChoice adds a flag whose default is the first choice.
func addChoice[T ~string](cmd *cobra.Command, value *T, name, usage string, choices ...T) {
	*value = choices[0]
	f := choiceFlag[T]{value, choices}
	cmd.Flags().Var(f, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(f.words(), cobra.ShellCompDirectiveNoFileComp)) // the flag was just added
}

func (f choiceFlag[T]) String() string { return string(*f.value) }
func (f choiceFlag[T]) Type() string   { return strings.Join(f.words(), "|") }

func (f choiceFlag[T]) Set(s string) error {
	if !slices.Contains(f.choices, T(s)) {
		return fmt.Errorf("give one of %s", strings.Join(f.words(), ", "))
	}
	*f.value = T(s)
	return nil
}

func (f choiceFlag[T]) words() []string {
	words := make([]string, len(f.choices))
	for i, c := range f.choices {
		words[i] = string(c)
	}
	return words
}

func onWorkspace(cmd *cobra.Command, name *string) *cobra.Command {
	cmd.Flags().StringVar(name, "workspace", "", "the workspace `W`, if the server has several")
	return cmd
}

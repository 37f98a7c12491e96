package mcptools

import (
	"context"
	"fmt"

	"github.com/wsfsd/wsfsd/internal/control"
)

func (t *tools) addWriting() {
	add(t, Write, "write", "Make or replace a text file, and any directories above it.", t.write)
	add(t, Write, "edit", "Replace a piece of a text file. The old text must match exactly, and only once unless all is set.", t.edit)
	add(t, Write, "mkdir", "Make a directory, and any that are missing above it.", t.mkdir)
	add(t, Write, "copy", "Copy a file or a directory.", t.transfer(control.OpCopy, "Copied"))
	add(t, Write, "move", "Rename a file or a directory.", t.transfer(control.OpMove, "Moved"))
	add(t, Write, "remove", "Remove a file or a directory.", t.remove)
}

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (t *tools) write(ctx context.Context, in writeInput) (string, error) {
	file, err := control.OpWriteText.Call(ctx, t.Client, control.WriteTextRequest{Name: t.session, Path: inSession(in.Path), Content: in.Content})
	return fmt.Sprintf("Wrote %d bytes to %v.", len(in.Content), file.Path), err
}

type editInput struct {
	Path string `json:"path"`
	Old  string `json:"old" jsonschema:"the text to replace, without line numbers"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty" jsonschema:"replace every occurrence"`
}

func (t *tools) edit(ctx context.Context, in editInput) (string, error) {
	edited, err := control.OpEditText.Call(ctx, t.Client, control.EditTextRequest{Name: t.session, Path: inSession(in.Path), Old: in.Old, New: in.New, All: in.All})
	return fmt.Sprintf("Replacements made: %d.", edited.Replaced), err
}

type mkdirInput struct {
	Path string `json:"path"`
}

func (t *tools) mkdir(ctx context.Context, in mkdirInput) (string, error) {
	dir, err := control.OpMkdir.Call(ctx, t.Client, control.PathRequest{Name: t.session, Path: inSession(in.Path)})
	return fmt.Sprintf("Made %v.", dir.Path), err
}

type transferInput struct {
	From string `json:"from"`
	To   string `json:"to" jsonschema:"the new path itself, not a directory to put it in; a file there is replaced"`
}

func (t *tools) transfer(op control.Unary[control.MoveRequest, control.File], done string) func(context.Context, transferInput) (string, error) {
	return func(ctx context.Context, in transferInput) (string, error) {
		file, err := op.Call(ctx, t.Client, control.MoveRequest{Name: t.session, From: inSession(in.From), To: inSession(in.To)})
		return fmt.Sprintf("%s to %v.", done, file.Path), err
	}
}

type removeInput struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitempty" jsonschema:"also remove all that a directory holds"`
}

func (t *tools) remove(ctx context.Context, in removeInput) (string, error) {
	_, err := control.OpRemove.Call(ctx, t.Client, control.RemoveRequest{Name: t.session, Path: inSession(in.Path), Recursive: in.Recursive})
	return fmt.Sprintf("Removed %v.", inSession(in.Path)), err
}

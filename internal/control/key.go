package control

import (
	"context"

	"github.com/wsfsd/wsfsd/vfs"
)

type keyInContext struct{}

// WithKey marks a request as made with a session's token.
func WithKey(ctx context.Context, key *vfs.Export) context.Context {
	return context.WithValue(ctx, keyInContext{}, key)
}

// KeyFrom returns what a request's token opens. It returns nil for the control
// socket and the admin token, which open everything.
func KeyFrom(ctx context.Context) *vfs.Export {
	key, _ := ctx.Value(keyInContext{}).(*vfs.Export)
	return key
}

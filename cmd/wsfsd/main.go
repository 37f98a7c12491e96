// Command wsfsd serves copy-on-write sessions of a git repository over 9P, NFS
// and S3, and controls a running server.
package main

import (
	"context"
	"os"

	"github.com/wsfsd/wsfsd/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

// Command manpage prints wsfsd(1), made from the command line's own help.
package main

import (
	"fmt"
	"log"

	mango "github.com/muesli/mango-cobra"
	"github.com/muesli/roff"

	"github.com/wsfsd/wsfsd/internal/cli"
)

func main() {
	page, err := mango.NewManPage(1, cli.Commands())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.WithSection("Exit status", "0 done, 1 failed, 2 bad usage, 3 a conflict, 4 refused by a rule or a check.").Build(roff.NewDocument()))
}

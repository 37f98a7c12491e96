package cli

import (
	"os/exec"
	"testing"
)

func TestQuotedWordStaysText(t *testing.T) {
	for _, word := range []string{"", "plain", "a b", "it's", "''", "$HOME", "a$(echo)b", "`echo`", "~", "a*a", `\`, "=ls", "#", "{a,b}", "a;a", "é"} {
		out, err := exec.Command("sh", "-c", "printf '<%s>' "+quote(word)).Output()
		if string(out) != "<"+word+">" || err != nil {
			t.Errorf("the shell read %s as %s: %v", quote(word), out, err)
		}
	}
}

//go:build soak

package workspace

import (
	"fmt"
	"testing"
)

func TestCommitSurvivesManyPowerCuts(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkFaults(t, seed+1, powerCut) })
	}
}

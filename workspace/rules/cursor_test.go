package rules

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestAWarmChildAllocatesNothing(t *testing.T) {
	s := mustSet(t, []Rule{{Path: "**/*.pem", Hide: true}, {Path: "src/[a-c]*/gen", Deny: AllOps}, {Path: "**/.env*", Hide: true}})
	if n := testing.AllocsPerRun(10, func() { s.At("src/api/gen/x/.env.pem") }); n > 0 {
		t.Errorf("%v allocations", n)
	}
	if s.At("x") != s.At("y/z") || s.At("src/api/gen") != s.At("src/cli/gen/deep") || s.At("src") == s.At("x") {
		t.Error("cursors are not equal just where the same rules remain")
	}
}

// Each subset of the letters in a name is a state of its own.
func TestChosenNamesCannotFillMemory(t *testing.T) {
	const letters = "abcdefghijklmnopqrst"
	var rules []Rule
	for _, letter := range letters {
		rules = append(rules, Rule{Path: fmt.Sprintf("*%c*/x", letter), Hide: true})
	}
	s := mustSet(t, rules)
	name := func(subset int) string {
		return strings.Map(func(letter rune) rune {
			if subset>>(letter-'a')&1 == 0 {
				return '-'
			}
			return letter
		}, letters)
	}
	const names = 60_000
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for subset := 1 + worker; subset <= names; subset += 4 {
				if c := s.Root().Child(name(subset)); c != s.Root().Child(name(subset)) || !c.Child("x").Verdict(false).Hidden {
					t.Errorf("%s is matched wrongly", name(subset))
					return
				}
			}
		})
	}
	workers.Wait()

	held := s.At(name(names))
	runtime.GC()
	if s.At(name(names)) != held {
		t.Error("a cursor that is in use lost its identity")
	}
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	alive := 0
	for _, p := range s.table.states {
		if p.Value() != nil {
			alive++
		}
	}
	if alive > edgeBudget/edgeCost {
		t.Errorf("%d states are alive", alive)
	}
}

package proto9p

import (
	"testing"
	"time"
)

func TestExemptionsFromProbingEndAndAreBounded(t *testing.T) {
	var p prober
	start := time.Unix(1, 0)
	p.expectRetry(opening{})
	for uid := range uint32(maxRetries) {
		p.expectRetry(opening{uid: uid + 1})
	}
	if !p.mayBeRetry(opening{}, start) || !p.mayBeRetry(opening{}, start.Add(retryWindow/2)) {
		t.Error("an open that may be the retry is not exempt")
	}
	if p.mayBeRetry(opening{}, start.Add(retryWindow)) {
		t.Error("the exemption did not end")
	}
	for uid := range uint32(10 * maxRetries) {
		p.expectRetry(opening{uid: uid})
	}
	if n := len(p.retries) + len(p.older); n > 2*maxRetries {
		t.Errorf("%d exemptions are kept", n)
	}
}

package clock

import "testing"

func TestKeepsWhatIsUsedWithinBudget(t *testing.T) {
	c := New[int, int](10 * (100 + overhead))
	for i := range 1000 {
		c.Put(i, -i, 100)
		if _, ok := c.Get(0); !ok || len(c.slots) > 10 {
			t.Fatalf("after %d values: %d are held, the used one: %t", i, len(c.slots), ok)
		}
	}
	if got := c.Put(999, 5, 100); got != -999 {
		t.Fatalf("Put replaced a value: %d", got)
	}
	c.Put(-1, 1, 1<<20)
	c.Put(-2, 2, 100)
	if _, ok := c.Get(-1); ok || c.cost != 100+overhead {
		t.Fatalf("a value over the budget stayed, and the cost is %d", c.cost)
	}
}

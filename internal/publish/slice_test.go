package publish

import (
	"testing"
	"time"
)

func TestChoresDelayFreshListsNoLongerThanThoseTake(t *testing.T) {
	for _, c := range []struct {
		waiting int
		idle    time.Duration
		want    int
	}{
		{0, time.Second, quietSlice},
		{0, time.Millisecond, busySlice},
		{1, time.Second, busySlice},
		{5, time.Millisecond, busySlice},
		{500, time.Millisecond, 500},
	} {
		if got := choreSlice(c.waiting, c.idle); got != c.want {
			t.Errorf("%d waiting, idle for %v: got %d lists, want %d", c.waiting, c.idle, got, c.want)
		}
	}
}

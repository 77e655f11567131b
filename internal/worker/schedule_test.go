package worker

import (
	"testing"
	"time"
)

func TestCheckpointsLeaveTimeForLearning(t *testing.T) {
	const s, every = time.Second, 5 * time.Second
	began := time.Unix(0, 0)
	for name, c := range map[string]struct {
		took, want    time.Duration
		lone, keepsUp bool
	}{
		"a quick commit keeps the interval":     {took: s / 10, lone: true, want: every},
		"a slow one takes half the time":        {took: 4 * s, lone: true, keepsUp: true, want: 8 * s},
		"but a tenth of a backlog's":            {took: 4 * s, lone: true, want: 40 * s},
		"which puts it off by a minute at most": {took: 20 * s, lone: true, want: time.Minute},
		"and never brings it forward":           {took: 45 * s, lone: true, want: 90 * s},
		"several workers go on sharing":         {took: 4 * s, want: 8 * s},
	} {
		if got := scheduleAfter(began, c.took, every, c.lone).due(c.keepsUp).Sub(began); got != c.want {
			t.Errorf("%s: got a gap of %v, want %v", name, got, c.want)
		}
	}
}

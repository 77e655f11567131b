package worker

import "time"

// longestRest bounds how long a backlog puts off a checkpoint.
const longestRest = time.Minute

// schedule says when the next checkpoint is due.
type schedule struct {
	// calm holds while the worker keeps up, and behind while it has a backlog.
	calm, behind time.Time
}

// firstSchedule starts early, because whoever has just started a worker is about
// to ask for its status, unless a backlog is about to change it all again.
func firstSchedule(now time.Time, every time.Duration) schedule {
	return schedule{calm: now.Add(every / 5), behind: now.Add(every)}
}

// scheduleAfter follows a commit. However long that took, half the time is left to the rest.
//
// A lone worker's backlog gets more. It changes most rows again within seconds, so writing
// them all that often would take time in the square of its size. Several workers cannot
// wait, because their commits are how they share.
func scheduleAfter(began time.Time, took, every time.Duration, lone bool) schedule {
	gap := max(every, 2*took)
	s := schedule{calm: began.Add(gap), behind: began.Add(gap)}
	if lone {
		s.behind = began.Add(max(gap, min(10*took, longestRest)))
	}
	return s
}

func (s schedule) due(keepsUp bool) time.Time {
	if keepsUp {
		return s.calm
	}
	return s.behind
}

package consumer

import "example.com/freshet/online"

// Restamp goes by the time at which a record was produced, in Unix milliseconds,
// where the event's own could do lasting harm. The item event that was produced
// last wins, whatever time it claims, and a forget dated far ahead does not shut
// its user out until then.
func Restamp(ev *online.Event, produced int64) {
	const clockSlack = 60 * 1000
	if produced > 0 && produced <= online.MaxTime &&
		(ev.Kind == online.ItemUpdate || ev.Kind == online.Forget && ev.Time > produced+clockSlack) {
		ev.Time = produced
	}
}

package trending

import (
	"time"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// Lanes is the number of half-lives at which events are counted.
const Lanes = 6

// Lanes that other models pick out.
const (
	// Days is the lane with a half-life of two days.
	Days = 3
	// Month is the lane with a half-life of thirty days.
	Month = 4
)

const day = 24 * time.Hour

// halfLives are about fifteen times apart, so that one of them suits any pace of change.
var halfLives = [Lanes]struct {
	span time.Duration
	name string
}{
	{time.Minute, "1 minute"},
	{12 * time.Minute, "12 minutes"},
	{3 * time.Hour, "3 hours"},
	{2 * day, "2 days"},
	{30 * day, "30 days"},
	{730 * day, "2 years"},
}

// padded has the lanes in a whole vector register, which is quicker to store and read back than a part of one.
type padded = [16]float32

// rates are halvings a millisecond.
var rates = func() (rates padded) {
	for lane, h := range halfLives {
		rates[lane] = 1 / float32(h.span.Milliseconds())
	}
	return rates
}()

const (
	// A tally is a stamp, then a count for each lane as of that stamp.
	tallyWidth = table.IntWidth + Lanes
	// restampAfter keeps the steps of decay long enough for float32 to see them
	// in the slowest lane. Until then, new events are boosted instead.
	restampAfter = 10 * 60 * 1000
	// maxHalvings keeps faded counts clear of subnormal numbers, which are slow,
	// and boosted ones finite.
	maxHalvings = 30
)

// clock is the time by which counts fade: stream time, and a tenth of a second
// for each event. Without that, the fastest lane would be too slow for thousands
// of events a second, and times that give only the day would stop it for a day.
func clock(u *online.User) int64 { return u.Now + 100*u.Turn }

// fade writes what each lane is multiplied by over so many milliseconds, and returns it.
func fade(elapsed int64, room *padded) *[Lanes]float32 {
	kernel.Exp2Scaled(float32(-elapsed), maxHalvings, rates[:], room[:])
	return (*[Lanes]float32)(room[:])
}

// countsAt writes a tally's counts at a time.
func countsAt(tally []float32, now int64, counts *[Lanes]float32) {
	stored := (*[Lanes]float32)(tally[table.IntWidth:])
	for lane, factor := range fade(now-table.Int(tally), new(padded)) {
		counts[lane] = stored[lane] * factor
	}
}

// add counts an event in a tally.
func add(tally []float32, now int64, weight float32) {
	elapsed, counts := now-table.Int(tally), (*[Lanes]float32)(tally[table.IntWidth:])
	if elapsed < restampAfter {
		for lane, boost := range fade(-elapsed, new(padded)) {
			counts[lane] += boost * weight
		}
		return
	}
	table.PutInt(tally, now)
	for lane, factor := range fade(elapsed, new(padded)) {
		counts[lane] = counts[lane]*factor + weight
	}
}

// mergeTally adds up both workers' events, each faded by its own age.
func mergeTally(mine, base, theirs []float32) {
	stamp := max(table.Int(mine), table.Int(theirs))
	var my, shared, their [Lanes]float32
	countsAt(mine, stamp, &my)
	countsAt(base, stamp, &shared)
	countsAt(theirs, stamp, &their)
	table.PutInt(mine, stamp)
	for lane := range Lanes {
		mine[table.IntWidth+lane] = their[lane] + max(my[lane]-shared[lane], 0)
	}
}

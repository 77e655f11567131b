package online

import (
	"math"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// The engine's own row for an item.
const (
	statEvents  = 0
	statBorn    = statEvents + table.IntWidth
	statSeen    = statBorn + table.IntWidth
	statTrend   = statSeen + table.IntWidth // decayed weight as of statSeen
	statsWidth  = statTrend + 1
	trendHalves = 24 * 60 * 60 * 1000
)

// mention is an interaction, as its item's row counts it.
type mention struct {
	now    int64
	item   Item
	weight float32
}

// declareCounting makes counting one more task, if the model has any.
func (e *Engine) declareCounting(s *Schema) {
	if len(e.tasks) > 0 {
		e.counting = NewTask(s, Routine[mention]{Expect: func(m *mention) { e.items.expectStats(m.item) }, Do: e.count})
	}
}

// countsLater is never true of a lone thread, since Learn reads the counts without catching up.
func (e *Engine) countsLater() bool { return e.together && e.counting != nil }

func (e *Engine) expectCount(item Item) {
	if e.countsLater() {
		e.items.Expect(item)
	} else {
		e.items.expectStats(item)
	}
}

func (t *Items) expectStats(item Item) {
	t.states.Expect(item, kernel.ToWrite)
	t.stats.ExpectEdit(item)
}

// countEvent records an interaction, now or in a job.
func (e *Engine) countEvent(s *Step, now int64) {
	if m := (mention{now, s.Item, s.Weight}); e.countsLater() {
		*e.counting.Add(s) = m
	} else {
		e.count(&m, nil)
	}
}

func (e *Engine) count(m *mention, _ *Scratch) {
	t := &e.items
	state := t.state(m.item)
	t.stats.Lock(m.item)
	row := t.stats.Edit(m.item)
	first := state.born.Load() == 0
	if first {
		table.PutInt(row[statBorn:], m.now)
		t.setBorn(state, m.now)
		t.announce(m.item)
	}
	table.PutInt(row[statEvents:], state.events.Add(1))
	now := max(m.now, table.Int(row[statSeen:]))
	row[statTrend] = trendAt(row, now) + max(m.weight, 0)
	table.PutInt(row[statSeen:], now)
	t.stats.Unlock(m.item)
	if first {
		e.catalog.noteTried(t, m.item)
	}
}

// trend is the measure of popularity for models that have none of their own.
func (t *Items) trend(item Item, now int64) float32 {
	t.stats.Lock(item)
	defer t.stats.Unlock(item)
	if row := t.stats.Row(item); row != nil {
		return trendAt(row, now)
	}
	return 0
}

func trendAt(row []float32, now int64) float32 {
	x := float32(max(now-table.Int(row[statSeen:]), 0)) * (math.Ln2 / trendHalves)
	if x < 0.05 {
		return row[statTrend] * (1 - x*(1-x/2))
	}
	return row[statTrend] * kernel.Exp(-x)
}

func mergeStats(mine, base, theirs []float32) {
	now := max(table.Int(mine[statSeen:]), table.Int(theirs[statSeen:]))
	mine[statTrend] = max(trendAt(theirs, now)+trendAt(mine, now)-trendAt(base, now), 0)
	table.PutInt(mine[statSeen:], now)
	table.SumInt(mine[statEvents:], base[statEvents:], theirs[statEvents:])
	table.MinInt(mine[statBorn:], nil, theirs[statBorn:])
}

package online_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

// TestCrashesChangeNothing cuts, abandons, compacts and restarts at random.
func TestCrashesChangeNothing(t *testing.T) {
	const homes, items, catalog = 3, 3, 4 // the numbers of chains follow the homes'
	fresh := func() *online.Engine {
		return toyEngine(t, func(o *online.Options) { o.ExpireAfter = 2 * time.Hour })
	}
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 1))
		events, e, want := modeltest.Churn(r, 2500), fresh(), fresh()
		want.Learn(events)
		var chains [catalog + 1][][]byte
		for at, committed := 0, 0; at < len(events); {
			var whole [catalog + 1]bool
			for i := range whole {
				whole[i] = r.IntN(6) == 0
			}
			cut, taken, next := e.Cut(online.CutOptions{
				Home: func(user string) int { return online.ShardOf(user) % homes }, WholeHome: func(home int) bool { return whole[home] },
				WholeItems: whole[items], WholeCatalog: whole[catalog],
			}), at, chains
			step := func() {
				n := min(r.IntN(40), len(events)-at)
				e.Learn(events[at : at+n])
				at += n
			}
			for i := range next {
				if next[i] = slices.Clone(next[i]); whole[i] {
					next[i] = nil
				}
			}
			step()
			if err := cut.Encode(func(c online.Chunk) error {
				chain := [...]int{online.UserChunk: c.Home, online.ItemChunk: items, online.CatalogChunk: catalog}[c.Kind]
				next[chain] = append(next[chain], slices.Clone(c.Data))
				step()
				return nil
			}); err != nil {
				t.Fatal(err)
			}
			if r.IntN(4) == 0 {
				cut.Abandon()
			} else {
				cut.Commit()
				chains, committed = next, taken
			}
			if step(); r.IntN(5) == 0 {
				e, at = fresh(), committed
				modeltest.Load(t, e, slices.Concat(chains[catalog], chains[items], slices.Concat(chains[:homes]...)), nil)
			}
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { modeltest.Same(t, modeltest.Answers(e), modeltest.Answers(want)) })
	}
}

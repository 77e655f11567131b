package checkpoint

import (
	"slices"
	"time"
)

const (
	// segmentCost is what a segment counts for beyond its bytes, so that many
	// tiny commits also lead to compaction.
	segmentCost = 64 << 10
	// userGrowth is the share of a whole checkpoint that changes may reach before
	// all chains are renewed. Redis holds up to 2 × (1 + userGrowth) copies.
	userGrowth = 0.4
	// minGrowth keeps a small model from being rewritten at every commit.
	minGrowth = 4 << 20
	// compactionBudget bounds the homes rewritten in one commit, beyond the first.
	compactionBudget = 256 << 20
	// renewEvery bounds the age of the anchor. A forgotten user is gone from all
	// checkpoints after two renewals.
	renewEvery = 6 * time.Hour
)

// plan says which chains a commit restarts with a whole copy.
type plan struct {
	homes          map[int]bool
	items, catalog bool
	// anchor makes the new checkpoint the anchor. Every chain that is shared with
	// the anchor is then rewritten by the next commits, so that damage to any one
	// chunk leaves a checkpoint to fall back to.
	anchor bool
	// due is true when the commit is needed although nothing was learned.
	due bool
}

func (c chain) growth() int64 { return c.Bytes - c.Base + int64(max(0, c.Length-1))*segmentCost }

func (w *Writer) plan(compact bool) plan {
	m := w.seen
	g := m.live()
	anchored := map[string]bool{}
	if g.Anchor != nil && compact {
		for _, c := range g.Anchor.chains() {
			anchored[c.ID] = c.Length > 0
		}
	}
	p := plan{homes: map[int]bool{}}
	mustRestart := func(c chain) bool {
		must := c.Damaged != 0 || anchored[c.ID] || m.Recovery != nil
		p.due = p.due || must
		return must || c.Length == 0
	}
	p.catalog = mustRestart(m.Catalog)
	// Items change much faster than users, so their chain also restarts alone.
	p.items = mustRestart(g.Current.Items) || compact && g.Current.Items.growth() > max(g.Current.Items.Base, minGrowth)
	var spent int64
	for _, number := range w.claim.Homes {
		h := g.Current.Homes[number]
		urgent := h.Lost || h.Users.Damaged != 0
		p.due = p.due || urgent
		if urgent || mustRestart(h.Users) && (spent == 0 || spent+h.Users.Base <= compactionBudget) {
			p.homes[number] = true
			spent += h.Users.Base
		}
	}
	if !compact {
		p.anchor = g.Anchor == nil && !slices.ContainsFunc(g.Current.Homes, func(h home) bool { return h.Lost })
		return p
	}
	whole, growth, settled := m.Catalog.Base+g.Current.Items.Base, m.Catalog.growth(), true
	for _, h := range g.Current.Homes {
		whole, growth = whole+h.Users.Base, growth+h.Users.growth()
		settled = settled && !anchored[h.Users.ID]
		if h.Lost {
			return p
		}
	}
	outgrown := float64(growth) > max(userGrowth*float64(whole), minGrowth)
	aged := w.store.elapsed(g.Renewed, renewEvery) && (growth > 0 || m.mayHoldForgotten(g))
	p.anchor = g.Anchor == nil || settled && outgrown || aged
	p.due = p.due || aged
	return p
}

// mayHoldForgotten reports whether a chain of users is older than the last forget.
func (m *manifest) mayHoldForgotten(g *generation) bool {
	return slices.ContainsFunc(g.states(), func(st *state) bool {
		return slices.ContainsFunc(st.Homes, func(h home) bool { return h.Users.Bytes > 0 && h.Users.Began < m.Forgot })
	})
}

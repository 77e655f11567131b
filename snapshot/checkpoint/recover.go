package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/freshet/snapshot"
)

// gatherTime is how long a recovery waits for every owner to report.
const gatherTime = 10 * time.Second

// recovery is the manifest's state between a loss and the next commit. Workers
// report in, and the one that had seen the latest manifest writes the items again,
// because only its engine has every committed change. The others then load those
// and write their own homes.
type recovery struct {
	Since  int64  `json:"since"`
	Leader string `json:"leader"`
	// Seen is the sequence of the last manifest that the leader had loaded.
	Seen    uint64   `json:"seen"`
	Present []string `json:"present"`
}

// reportLoss returns ErrStateLost, unless this loss has been reported.
func (w *Writer) reportLoss(cause error) error {
	if w.lost {
		return nil
	}
	w.lost = true
	if damage, ok := errors.AsType[*DamageError](cause); ok {
		return fmt.Errorf("%w: %s %s", ErrStateLost, damage.Key, damage.Problem)
	}
	return ErrStateLost
}

// rewound handles a manifest that lacks commits, as after a failover.
func (w *Writer) rewound(ctx context.Context, m *manifest) error {
	// A manifest that knows none of the present owners is at most a zombie's work.
	outdated := !slices.ContainsFunc(w.seen.live().Current.Homes, func(h home) bool { return h.Owner != "" && h.Stamp <= m.Stamp })
	if w.ownsAll() || outdated {
		return w.recover(ctx)
	}
	// Other workers may have built on it already, so reading the lost events
	// again is the only way to count each of them once.
	current := m.live().Current
	err := w.store.verify(ctx, m.spans(current, current.allHomes())...)
	if _, damaged := errors.AsType[*DamageError](w.store.unlessMoved(ctx, m, err)); damaged {
		return w.recover(ctx)
	}
	if snapshot.IsPassing(err) {
		return err
	}
	return fmt.Errorf("%w: Redis has gone back to checkpoint %d, as after a failover, and the events since will be read again",
		ErrSuperseded, current.Sequence)
}

// recover reports this worker to the recovery, starting one if need be. It
// returns nil when the worker may commit its whole state.
func (w *Writer) recover(ctx context.Context) error {
	s := w.store
	m, err := s.update(ctx, func(m *manifest, _ fields) error {
		if err := w.checkClaim(m); err != nil {
			return err
		}
		r := m.Recovery
		switch {
		case r == nil && (w.awaitedBy(m) || w.continues(m)):
			return errUnchanged // The leader has been quicker.
		case r == nil:
			w.lost = w.lost && m.live() != nil // A second flush is news again.
			w.lead(m, &recovery{Since: s.now()})
		case w.knowledge() > r.Seen && r.Leader != w.owner:
			w.lead(m, r)
		case r.Leader != w.owner && w.mayGiveUp(ctx, r.Since):
			r.Since, r.Present = s.now(), nil
			w.lead(m, r)
		case slices.Contains(r.Present, w.owner):
			return errUnchanged
		}
		if !slices.Contains(m.Recovery.Present, w.owner) {
			m.Recovery.Present = append(m.Recovery.Present, w.owner)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := w.reportLoss(nil); err != nil {
		return err
	}
	if m.Recovery == nil || m.Recovery.Leader != w.owner || !m.gathered() && !s.elapsed(m.Recovery.Since, gatherTime) {
		return fmt.Errorf("%w to write the lost checkpoint again", ErrBehind)
	}
	w.seen = m
	return nil
}

// knowledge is the sequence of the last manifest that the writer loaded before the loss.
func (w *Writer) knowledge() uint64 {
	if r := w.seen.Recovery; r != nil {
		return r.Seen
	}
	return w.seen.Sequence
}

func (m *manifest) gathered() bool {
	return !slices.ContainsFunc(m.live().Current.Homes, func(h home) bool {
		return h.Owner != "" && !slices.Contains(m.Recovery.Present, h.Owner)
	})
}

// lead replaces the live generation of m with the one that the writer last saw,
// without its chunks.
func (w *Writer) lead(m *manifest, r *recovery) {
	known := w.seen.clone()
	g := known.live()
	g.Last, g.Anchor = nil, nil
	if stale := m.live(); stale != nil && stale.ID == g.ID {
		// What Redis still has is better than nothing, should this worker die too.
		if g.Anchor = stale.Anchor; m.Recovery == nil {
			g.Anchor = m.fallback()
		}
	} else if stale != nil {
		stale.Last, stale.Anchor = nil, nil
	}
	g.Current.Items = chain{}
	for i := range g.Current.Homes {
		h := &g.Current.Homes[i]
		h.Lost = h.Lost || h.Owner != "" || h.Users.Length > 0
		h.Users, h.Rejected = chain{}, ""
	}
	m.Generations = append(slices.DeleteFunc(m.Generations, func(old *generation) bool { return old.ID == g.ID }), g)
	m.Live, m.Catalog, m.History, m.Epoch = g.ID, chain{}, known.History, known.Epoch
	m.Sequence, m.Forgot = max(m.Sequence, known.Sequence), max(m.Forgot, known.Forgot)
	m.Stamp, m.LastGeneration = max(m.Stamp, known.Stamp), max(m.LastGeneration, known.LastGeneration)
	r.Leader, r.Seen, m.Recovery = w.owner, w.knowledge(), r
}

// endRecovery lets a new claim give up on a recovery whose workers are gone.
func (w *Writer) endRecovery(m *manifest) error {
	s, g := w.store, m.live()
	if !w.ownsAll() && !s.elapsed(m.Recovery.Since, 2*repairTime) {
		return fmt.Errorf("%w to write the lost checkpoint again", ErrBehind)
	}
	if g.Anchor != nil {
		m.Catalog = g.Anchor.Catalog
		m.revert(g.Anchor, s.now())
		w.warn("Redis lost the latest checkpoints and no worker wrote them again; going on from checkpoint %d", g.Current.Sequence)
	} else {
		g.ResumeAt = 0
		m.revert(emptyState(w.claim.Routing), s.now())
		w.warn("Redis lost the checkpoint and no worker wrote it again; starting from an empty model")
	}
	return nil
}

// revert makes an earlier checkpoint of the live generation the current one.
func (m *manifest) revert(to *state, now int64) {
	g := m.live()
	g.Current, g.Last = to.clone(), nil
	g.Current.Catalog = chain{}
	m.newEpoch(now)
}

// newEpoch ends every claim.
func (m *manifest) newEpoch(now int64) {
	m.Epoch, m.Recovery = m.newStamp(now), nil
	homes := m.live().Current.Homes
	for i := range homes {
		homes[i].Owner, homes[i].Stamp = "", 0
	}
}

// fallBack reverts to the newest checkpoint that does not need what is damaged.
func (s *Store) fallBack(ctx context.Context, from *manifest, damage *DamageError) error {
	needs := func(st *state) bool {
		return slices.ContainsFunc(st.chains(), func(c chain) bool { return c.ID == damage.chainID && c.Length > damage.segment }) ||
			slices.ContainsFunc(st.Homes, func(h home) bool { return h.Rejected == damage.chainID })
	}
	m, err := s.update(ctx, func(m *manifest, _ fields) error {
		if m.live() == nil || m.Epoch != from.Epoch || !needs(m.fallback()) {
			return fmt.Errorf("%w while it was being read", ErrSuperseded)
		}
		g := m.live()
		for _, st := range g.states()[1:] {
			if needs(st) || st.Sequence == 0 || slices.ContainsFunc(st.Homes, func(h home) bool { return h.Lost }) {
				continue
			}
			if damage.Chain == catalogName {
				m.Catalog = st.Catalog
			}
			if g.Anchor != nil && needs(g.Anchor) {
				g.Anchor = nil
			}
			m.revert(st, s.now())
			return nil
		}
		return damage
	})
	if err != nil {
		return err
	}
	damage.FellBackTo = m.live().Current.Sequence
	return damage
}

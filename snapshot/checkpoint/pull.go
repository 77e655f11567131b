package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/freshet/online"
)

const (
	// verifyEvery is how often a writer looks for evicted chunks.
	verifyEvery = 10 * time.Second
	// repairTime is how long workers wait for the one that can rewrite lost data.
	repairTime = 30 * time.Second
)

// Pull loads what other workers have committed to items and the catalogue, and
// reports whether there was any. While nothing has changed it costs one small
// read. Besides failures of Redis it returns ErrFenced, ErrSuperseded,
// ErrStateLost (once for each loss) and ErrBehind.
func (w *Writer) Pull(ctx context.Context) (loaded bool, err error) {
	if w.pending != nil {
		if _, err := w.settle(ctx); err != nil {
			return false, err
		}
	}
	m, err := w.store.reread(ctx, w.seen)
	if err != nil {
		return false, err
	}
	if m.token() != w.seen.token() {
		if loaded, err = w.follow(ctx, m); err != nil {
			return loaded, err
		}
	}
	if w.store.elapsed(w.verified, verifyEvery) {
		err = w.findEvicted(ctx)
	}
	return loaded, err
}

// follow brings the engine up to a manifest that someone else has changed.
func (w *Writer) follow(ctx context.Context, m *manifest) (loaded bool, err error) {
	if err := w.checkClaim(m); err != nil {
		return false, err
	}
	if m.live() == nil || m.Recovery != nil {
		return false, w.recover(ctx)
	}
	awaited := w.awaitedBy(m)
	if !awaited && !w.continues(m) {
		return false, w.rewound(ctx, m)
	}
	spans := slices.Concat(
		m.since(catalogSpan(w.seen.Catalog), m.Catalog),
		m.since(itemSpan(w.seen.live().Current.Items), m.live().Current.Items))
	items := w.seen.live().Current.Items // The latest chain that the engine has all of.
	for _, sp := range spans {
		sp.changesOnly = sp.After > 0 && sp.Follows == items.ID && sp.After == items.Length
		err := w.store.loadSpans(ctx, w.engine, sp)
		if damage, ok := errors.AsType[*DamageError](err); ok {
			if sp.ID != m.Catalog.ID && sp.ID != m.live().Current.Items.ID {
				continue // Already collected; the whole copy that follows covers it.
			}
			return true, w.awaitRepair(ctx, m, sp.Damaged, damage)
		}
		if err != nil {
			return true, err
		}
		if sp.kind == online.ItemChunk {
			items = sp.chain
		}
	}
	w.seen = m
	if awaited {
		err = w.reportLoss(nil)
	} else if !slices.ContainsFunc(m.liveChains(), func(c *chain) bool { return c.Damaged != 0 }) {
		w.lost = false
	}
	return len(spans) > 0, err
}

// checkClaim returns an error if a later claim or epoch has ended this one.
func (w *Writer) checkClaim(m *manifest) error {
	if m.live() == nil {
		return nil
	}
	if m.Epoch > w.stamp {
		return fmt.Errorf("%w: generation %d is live at checkpoint %d", ErrSuperseded, m.Live, m.live().Current.Sequence)
	}
	homes := m.live().Current.Homes
	for _, number := range w.claim.Homes {
		if number < len(homes) && homes[number].Owner != w.owner && homes[number].Stamp >= w.stamp {
			return fmt.Errorf("%w home %d", ErrFenced, number)
		}
	}
	return nil
}

// everyHome reports whether all the writer's homes in m pass a test.
func (w *Writer) everyHome(m *manifest, test func(number int, h home) bool) bool {
	if m.live() == nil || m.live().Current.Routing != w.claim.Routing {
		return false
	}
	return !slices.ContainsFunc(w.claim.Homes, func(number int) bool { return !test(number, m.live().Current.Homes[number]) })
}

// continues reports whether m has all that the engine has committed and loaded,
// and so still has the writer's homes at their starting offsets.
func (w *Writer) continues(m *manifest) bool {
	known := w.seen.live().Current.Homes
	return m.descendsFrom(w.seen) && w.everyHome(m, func(number int, h home) bool {
		return h.Owner == w.owner && h.Commit == known[number].Commit
	})
}

// awaitedBy reports whether m expects the writer to store its homes again.
func (w *Writer) awaitedBy(m *manifest) bool {
	return w.everyHome(m, func(_ int, h home) bool { return h.Lost })
}

// since returns what a reader at the end of known must load to reach the end of
// a later chain, through as many restarts as are still stored.
func (m *manifest) since(known span, latest chain) []span {
	stored := m.chains()
	for _, r := range m.Retired {
		stored[r.Chain.ID] = r.Chain
	}
	var spans []span
	for c := latest; c.Length > 0; c = stored[c.Follows] {
		delete(stored, c.ID)
		if c.ID == known.ID {
			if c.Length > known.Length {
				spans = append(spans, span{chain: c, kind: known.kind, from: known.Length})
			}
			break
		}
		spans = append(spans, span{chain: c, kind: known.kind})
	}
	slices.Reverse(spans)
	return spans
}

// findEvicted marks the chains that have lost a key, so that they are rewritten.
func (w *Writer) findEvicted(ctx context.Context) error {
	var found error
	for _, sp := range w.seen.spans(w.seen.live().Current, w.claim.Homes) {
		if sp.Damaged != 0 {
			continue
		}
		err := w.store.verify(ctx, sp)
		if damage, ok := errors.AsType[*DamageError](err); ok {
			var marked bool
			if marked, err = w.store.markDamaged(ctx, damage); marked {
				found = damage
			}
		}
		if err != nil {
			return err
		}
	}
	w.verified = w.store.now()
	if found == nil {
		return nil
	}
	return w.reportLoss(found)
}

// markDamaged asks whoever holds a live chain in memory to write it again.
func (s *Store) markDamaged(ctx context.Context, damage *DamageError) (marked bool, err error) {
	_, err = s.update(ctx, func(m *manifest, _ fields) error {
		marked = false
		for _, c := range m.liveChains() {
			if c.ID == damage.chainID && c.Damaged == 0 {
				c.Damaged, marked = s.now(), true
				return nil
			}
		}
		return errUnchanged
	})
	return marked, err
}

func (m *manifest) liveChains() []*chain {
	if m.live() == nil {
		return nil
	}
	st := m.live().Current
	chains := []*chain{&m.Catalog, &st.Items}
	for i := range st.Homes {
		chains = append(chains, &st.Homes[i].Users)
	}
	return chains
}

// mayGiveUp reports whether a repair is overdue and nobody is writing it.
func (w *Writer) mayGiveUp(ctx context.Context, since int64) bool {
	if !w.store.elapsed(since, repairTime) {
		return false
	}
	free, _ := w.lease(ctx, 0)
	return free
}

// awaitRepair handles a shared chunk that went bad before this worker had loaded
// it. Its author can rewrite the chain; failing that, all workers fall back.
func (w *Writer) awaitRepair(ctx context.Context, m *manifest, marked int64, damage *DamageError) error {
	if marked != 0 && w.mayGiveUp(ctx, marked) {
		return w.store.fallBack(ctx, m, damage)
	}
	if _, err := w.store.markDamaged(ctx, damage); err != nil {
		return err
	}
	return fmt.Errorf("%w to rewrite the %s: %s %s", ErrBehind, damage.Chain, damage.Key, damage.Problem)
}

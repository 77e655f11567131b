package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

// Result describes a commit.
type Result struct {
	// Sequence numbers the checkpoint. It is 0 when there was nothing to commit.
	Sequence uint64
	// The bytes of the chunks written.
	UserBytes, ItemBytes, CatalogBytes int64
	// Pulled is true when other workers' changes were loaded first.
	Pulled bool
}

// attempt is a commit whose chunks are written. Its cut stays open until Redis
// has said whether it landed: guessing wrong would count its changes twice.
type attempt struct {
	cut    Cut
	batch  *batch
	change *change
	homes  map[int]Home
	result Result
}

// Take returns a cut and its progress.
type Take func(online.CutOptions) (Cut, Progress)

// Commit waits for this worker's turn, pulls, calls take for a cut and its
// progress, and stores both or neither. take should stop learning only while it
// runs. Commit ends the cut; when Redis fails at the last step, the next Pull or
// Commit does, and the next Commit reports it. Its errors are those of Pull, and
// snapshot.ErrFull.
//
// Call it at every interval even when idle. It then writes nothing, unless a
// chain is due to be repaired, compacted or cleared of forgotten users.
func (w *Writer) Commit(ctx context.Context, take Take) (Result, error) {
	return w.commit(ctx, take, true)
}

// CommitChanges is Commit for a worker that others are waiting for. It repairs, but leaves compaction to a later Commit.
func (w *Writer) CommitChanges(ctx context.Context, take Take) (Result, error) {
	return w.commit(ctx, take, false)
}

func (w *Writer) commit(ctx context.Context, take Take, compact bool) (Result, error) {
	// Most of the loading is done before the turn, which others wait for.
	pulled, err := w.Pull(ctx)
	if err != nil {
		return Result{Pulled: pulled}, err
	}
	if err := w.awaitTurn(ctx); err != nil {
		return Result{Pulled: pulled}, err
	}
	more, err := w.Pull(ctx)
	before := w.seen
	if err == nil {
		err = w.write(ctx, take, w.plan(compact))
	}
	if err != nil || w.seen == before {
		_, _ = w.lease(ctx, 0) // It expires anyway.
	}
	var result Result
	if err == nil {
		result, w.landed = w.landed, Result{}
	}
	if errors.Is(err, snapshot.ErrFull) {
		_, _ = w.store.Collect(ctx) // This may make room for the next try.
	}
	result.Pulled = pulled || more
	return result, err
}

func (w *Writer) write(ctx context.Context, take Take, p plan) error {
	opts := online.CutOptions{Home: w.claim.Partitioner.under(w.claim.Routing), WholeItems: p.items, WholeCatalog: p.catalog}
	if len(p.homes) > 0 { // Without WholeHome, the engine need not visit every user.
		opts.WholeHome = func(number int) bool { return p.homes[number] }
	}
	cut, progress := take(opts)
	a := &attempt{cut: cut, batch: w.store.newBatch(w.seen.Sequence, w.claim.Routing.Homes), homes: w.Homes()}
	changed := p.due || progress.Changed || progress.Users != w.seen.live().Current.userCount(w.claim.Homes)
	for _, number := range w.claim.Homes {
		if h, ok := progress.Homes[number]; ok && !h.equal(a.homes[number]) {
			a.homes[number], changed = h.clone(), true
		}
	}
	if !changed {
		cut.Abandon()
		return nil
	}
	err := cut.Encode(func(c online.Chunk) error { return w.writeChunk(ctx, a.batch, c) })
	if err == nil {
		a.change, err = w.successor(a, p, progress)
	}
	if err != nil {
		cut.Abandon()
		a.batch.discard(ctx)
		return err
	}
	w.pending = a
	landed, err := w.settle(ctx)
	if landed {
		return nil
	}
	if err == nil {
		_, err = w.Pull(ctx) // It says why, if there is more to it than a lost race.
	}
	return cmp.Or(err, ErrBehind)
}

func (p Partitioner) under(routing Routing) func(string) int {
	if routing.Homes == 1 {
		return func(string) int { return 0 }
	}
	return func(user string) int { return p(routing, user) }
}

func (w *Writer) writeChunk(ctx context.Context, b *batch, c online.Chunk) error {
	if c.Kind == online.UserChunk && !slices.Contains(w.claim.Homes, c.Home) {
		return fmt.Errorf("the engine holds users of home %d, which this worker has not claimed", c.Home)
	}
	if held, err := w.lease(ctx, leaseTime); !held {
		return cmp.Or(err, ErrBehind)
	}
	return b.add(ctx, c)
}

// successor builds the manifest that has the attempt in it.
func (w *Writer) successor(a *attempt, p plan, progress Progress) (*change, error) {
	m, set, b := w.seen.clone(), fields{}, a.batch
	g, sequence, now := m.live(), m.Sequence+1, w.store.now()
	st := g.Current
	if st.Sequence != 0 && m.Recovery == nil {
		g.Last = m.fallback()
	}
	add := func(to *chain, chunks []chunk, whole bool) int64 {
		seg := b.segment(chunks)
		if whole {
			to.restart(seg, sequence, set)
		} else if len(chunks) > 0 {
			to.extend(seg, set)
		}
		return seg.size()
	}
	a.result.Sequence = sequence
	a.result.CatalogBytes = add(&m.Catalog, b.catalog, p.catalog)
	a.result.ItemBytes = add(&st.Items, b.items, p.items)
	tallies := m.tallies()
	for _, number := range w.claim.Homes {
		h := &st.Homes[number]
		a.result.UserBytes += add(&h.Users, b.users[number], p.homes[number])
		h.set(a.homes[number], set, tallies)
		h.Owner, h.Stamp, h.Commit, h.Lost = w.owner, w.stamp, b.id, false
	}
	if progress.Counts.Forgets != st.Counts.Forgets {
		m.Forgot = sequence
	}
	st.shareUsers(w.claim.Homes, progress.Users)
	st.Sequence, st.Time, st.Counts, st.ItemCount = sequence, now, progress.Counts, progress.Items
	m.Stamp, m.Recovery = max(m.Stamp, w.stamp), nil
	if p.anchor {
		g.Anchor, g.Renewed = m.fallback(), now
	}
	return w.store.prepare(w.seen, m, set)
}

// settle sends the pending commit, again if need be, and ends its cut once the
// outcome is certain.
func (w *Writer) settle(ctx context.Context) (landed bool, err error) {
	a := w.pending
	if landed, err = w.store.swap(ctx, a.change); err != nil {
		return false, err
	}
	if !landed {
		m, err := w.store.read(ctx)
		if err != nil {
			return false, err
		}
		landed = m != nil && slices.Contains(m.History, a.change.next.token()) ||
			w.everyHome(m, func(_ int, h home) bool { return h.Commit == a.batch.id })
		// Once others have had the homes, nothing proves that it never landed.
		if !landed && m != nil && slices.Contains(m.History, w.seen.token()) {
			a.batch.discard(ctx)
		}
	}
	w.pending = nil
	if !landed {
		a.cut.Abandon()
		return false, nil
	}
	a.cut.Commit()
	w.seen, w.committed, w.landed, w.lost = a.change.next, a.homes, a.result, false
	return true, nil
}

package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/freshet/online"
)

// keptGenerations counts the live one.
const keptGenerations = 3

// Rebuild describes a model that was built outside the workers.
type Rebuild struct {
	// Source says where it came from, for people: "replay events.csv".
	Source   string
	Settings map[string]string
	Routing  Routing
	// Partitioner may be nil when there is one home.
	Partitioner Partitioner
	// ResumeAt is where to start partitions that have no offset in Progress, in
	// Unix milliseconds; 0 leaves that to the worker.
	ResumeAt int64
	Progress Progress
}

// Save stores a whole engine as a new generation, and returns its id. The live
// model is untouched until Promote. The oldest generations beyond three are
// dropped, but never the live one.
func (s *Store) Save(ctx context.Context, r Rebuild, take func(online.CutOptions) Cut) (int, error) {
	return s.save(ctx, r, r.Progress.Counts.Forgets > 0, func(emit func(online.Chunk) error) error {
		return encodeWhole(take, r.Partitioner.under(r.Routing), emit)
	})
}

func encodeWhole(take func(online.CutOptions) Cut, homeOf func(string) int, emit func(online.Chunk) error) error {
	opts := online.Whole
	opts.Home = homeOf
	cut := take(opts)
	defer cut.Abandon()
	return cut.Encode(emit)
}

func (s *Store) save(ctx context.Context, r Rebuild, forgets bool, produce func(emit func(online.Chunk) error) error) (int, error) {
	if err := r.Routing.validate(); err != nil {
		return 0, err
	}
	for number := range r.Progress.Homes {
		if number < 0 || number >= r.Routing.Homes {
			return 0, fmt.Errorf("there are offsets for home %d, but only %d homes", number, r.Routing.Homes)
		}
	}
	m, err := s.draft(ctx, r.Routing.Homes, produce, func(m *manifest, b *batch, set fields) error {
		st := emptyState(r.Routing)
		st.Sequence, st.Time, st.Counts, st.ItemCount = m.Sequence+1, s.now(), r.Progress.Counts, r.Progress.Items
		st.shareUsers(st.allHomes(), r.Progress.Users)
		st.Items.restart(b.segment(b.items), 0, set)
		for number := range st.Homes {
			st.Homes[number].Users.restart(b.segment(b.users[number]), 0, set)
			st.Homes[number].set(r.Progress.Homes[number], set, nil)
		}
		m.add(&generation{
			Source: r.Source, Settings: r.Settings, ResumeAt: r.ResumeAt, Current: st,
			Unmerged: new(b.segment(b.catalog)), Forgets: forgets,
		}, s.now())
		return nil
	})
	if err != nil {
		return 0, err
	}
	return m.LastGeneration, nil
}

// draft writes chunks while workers go on committing, then lets land put them
// into the manifest.
func (s *Store) draft(ctx context.Context, homes int, produce func(emit func(online.Chunk) error) error,
	land func(m *manifest, b *batch, set fields) error,
) (*manifest, error) {
	b := s.newBatch(0, homes)
	_, err := s.update(ctx, func(m *manifest, _ fields) error {
		if m.Drafts == nil {
			m.Drafts = map[string]int64{}
		}
		m.Drafts[b.id] = s.now()
		return nil
	})
	if err != nil {
		return nil, err
	}
	var m *manifest
	if err = produce(func(c online.Chunk) error { return b.add(ctx, c) }); err == nil {
		m, err = s.update(ctx, func(m *manifest, set fields) error {
			if _, ok := m.Drafts[b.id]; !ok {
				return errors.New("the new chunks were lost or collected before they were complete: try again")
			}
			delete(m.Drafts, b.id)
			return land(m, b, set)
		})
	}
	if err != nil {
		s.withdraw(ctx, b)
	}
	return m, err
}

// withdraw deletes a draft, if it has not landed. What it misses is left to Collect.
func (s *Store) withdraw(ctx context.Context, b *batch) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTime)
	defer cancel()
	_, err := s.update(ctx, func(m *manifest, _ fields) error {
		if _, ok := m.Drafts[b.id]; !ok {
			return ErrSuperseded
		}
		delete(m.Drafts, b.id)
		return nil
	})
	if err == nil {
		b.discard(ctx)
	}
}

// add numbers a generation and drops the least useful ones beyond the limit.
func (m *manifest) add(g *generation, now int64) {
	m.LastGeneration++
	g.ID, g.Created, g.Renewed = m.LastGeneration, now, now
	for len(m.Generations) >= keptGenerations {
		// A rebuild that was never promoted goes before the one to roll back to.
		drop := slices.IndexFunc(m.Generations, func(old *generation) bool { return old.ID != m.Live && old.Unmerged != nil })
		if drop < 0 {
			drop = slices.IndexFunc(m.Generations, func(old *generation) bool { return old.ID != m.Live })
		}
		m.Generations = slices.Delete(m.Generations, max(drop, 0), max(drop, 0)+1)
	}
	m.Generations = append(m.Generations, g)
}

// Promote makes a generation the live one in one step. Workers get ErrSuperseded.
func (s *Store) Promote(ctx context.Context, id int) error {
	_, err := s.update(ctx, func(m *manifest, set fields) error {
		g := m.generation(id)
		if g == nil {
			return errNoGeneration(id)
		}
		if id == m.Live {
			return errUnchanged
		}
		g.Replaced = m.Live
		return s.makeLive(ctx, m, g, set)
	})
	return err
}

// Rollback makes live again the generation that the live one replaced, and
// returns its id.
func (s *Store) Rollback(ctx context.Context) (int, error) {
	m, err := s.update(ctx, func(m *manifest, set fields) error {
		if m.live() == nil {
			return ErrNoCheckpoint
		}
		g := m.generation(m.live().Replaced)
		if g == nil {
			return errors.New("there is no earlier generation to roll back to: see `freshet snapshot list`")
		}
		return s.makeLive(ctx, m, g, set)
	})
	if err != nil {
		return 0, err
	}
	return m.Live, nil
}

func (s *Store) makeLive(ctx context.Context, m *manifest, g *generation, set fields) error {
	if m.Recovery != nil && !s.elapsed(m.Recovery.Since, 2*repairTime) {
		return fmt.Errorf("%w to write the lost catalogue again: try again in a minute", ErrBehind)
	}
	if err := s.verify(ctx, m.spans(g.Current, g.Current.allHomes())[1:]...); err != nil {
		return fmt.Errorf("generation %d cannot be made live: %w", g.ID, err)
	}
	if old := m.live(); old != nil {
		old.Last, old.Anchor = nil, nil
		if old.Current.Sequence == 0 || m.Recovery != nil {
			m.Generations = slices.DeleteFunc(m.Generations, func(other *generation) bool { return other == old })
		}
	}
	if g.Unmerged != nil {
		m.Catalog.extend(*g.Unmerged, set)
		if g.Forgets {
			m.Forgot = m.Sequence + 1
		}
		g.Unmerged, g.Forgets = nil, false
	}
	m.Live = g.ID
	m.newEpoch(s.now())
	return nil
}

// LoadCatalog loads the catalogue and the forgotten users into an engine that is
// about to be rebuilt. An empty namespace has neither.
func (s *Store) LoadCatalog(ctx context.Context, engine Loader) error {
	m, err := s.read(ctx)
	if err != nil || m == nil {
		return err
	}
	return s.unlessMoved(ctx, m, s.loadSpans(ctx, engine, catalogSpan(m.Catalog)))
}

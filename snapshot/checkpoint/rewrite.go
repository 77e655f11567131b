package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/freshet/online"
)

// NewEngine returns a fresh engine for a stored model's settings.
type NewEngine func(settings map[string]string) (Engine, error)

// Reroute stores the live model under another routing; call it after ErrRouting,
// then claim again, also after ErrSuperseded.
//
// It ends all claims and holds every user in memory for a
// moment. Home h keeps its offsets and state. Several workers may call it at once,
// but that wastes work: leave it to the one with home 0.
func (s *Store) Reroute(ctx context.Context, routing Routing, partitioner Partitioner, newEngine NewEngine) error {
	if err := routing.validate(); err != nil {
		return err
	}
	from, err := s.update(ctx, func(m *manifest, _ fields) error {
		switch {
		case m.live() == nil:
			return ErrNoCheckpoint
		case m.live().Current.Routing == routing:
			return errUnchanged
		case m.Recovery != nil:
			return ErrBehind
		}
		m.newEpoch(s.now())
		return nil
	})
	if err != nil || from.live().Current.Routing == routing {
		return err
	}
	old := from.live().Current
	_, err = s.draft(ctx, routing.Homes, func(emit func(online.Chunk) error) error {
		return s.rewriteUsers(ctx, newEngine, from.live(), from.spans(old, old.allHomes()), partitioner.under(routing), emit)
	}, func(m *manifest, b *batch, set fields) error {
		g := m.live()
		if g == nil || g.Current.Sequence != old.Sequence {
			return fmt.Errorf("%w while it was being rerouted", ErrSuperseded)
		}
		g.Last = m.fallback()
		st := g.Current
		st.Sequence, st.Routing, st.Homes = m.Sequence+1, routing, make([]home, routing.Homes)
		copy(st.Homes, old.Homes)
		st.shareUsers(st.allHomes(), old.userCount(old.allHomes()))
		for number := range st.Homes {
			h := &st.Homes[number]
			if h.Lost {
				*h = home{}
			}
			h.Users.restart(b.segment(b.users[number]), from.Sequence, set)
		}
		m.newEpoch(s.now())
		return nil
	})
	if damage, ok := errors.AsType[*DamageError](err); ok {
		return s.fallBack(ctx, from, damage)
	}
	if lost := slices.IndexFunc(old.Homes, func(h home) bool { return h.Lost }); err == nil && lost >= 0 {
		return fmt.Errorf("%w, but "+lostHome, ErrSuperseded, lost)
	}
	return err
}

// rewriteUsers passes stored users through a fresh engine, which leaves out those
// that the catalogue has forgotten.
func (s *Store) rewriteUsers(ctx context.Context, newEngine NewEngine, g *generation, spans []span,
	homeOf func(string) int, emit func(online.Chunk) error,
) error {
	engine, err := newEngine(g.Settings)
	if err != nil {
		return err
	}
	if err := s.loadSpans(ctx, engine, spans...); err != nil {
		return err
	}
	return encodeWhole(engine.Cut, homeOf, func(c online.Chunk) error {
		if c.Kind != online.UserChunk {
			return nil
		}
		return emit(c)
	})
}

// rewriteHomes is rewriteUsers for each home of a generation in turn. Users need no items.
func (s *Store) rewriteHomes(ctx context.Context, newEngine NewEngine, m *manifest, g *generation, emit func(online.Chunk) error) error {
	for number := range g.Current.Homes {
		spans := slices.DeleteFunc(m.spans(g.Current, []int{number}), func(sp span) bool { return sp.kind == online.ItemChunk })
		if err := s.rewriteUsers(ctx, newEngine, g, spans, func(string) int { return number }, emit); err != nil {
			return err
		}
	}
	return nil
}

// Scrub rewrites, a home at a time, the generations that are not live and may
// hold forgotten users, and returns their ids. Commit does the same for the live
// one. One worker should call it every few minutes; it rewrites a generation at
// most every six hours. A damaged generation is dropped, and its damage returned.
func (s *Store) Scrub(ctx context.Context, newEngine NewEngine) (scrubbed []int, err error) {
	m, err := s.read(ctx)
	if err != nil || m == nil || m.Recovery != nil {
		return nil, err
	}
	for _, g := range m.Generations {
		if g.ID == m.Live || !m.mayHoldForgotten(g) || !s.elapsed(g.Renewed, renewEvery) {
			continue
		}
		failure := s.unlessMoved(ctx, m, s.scrub(ctx, m, g, newEngine))
		if damage, ok := errors.AsType[*DamageError](failure); ok && damage.Chain != catalogName {
			failure = errors.Join(fmt.Errorf("dropped: %s %s", damage.Key, damage.Problem), s.drop(ctx, g.ID))
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("remove forgotten users from generation %d: %w", g.ID, failure))
		} else {
			scrubbed = append(scrubbed, g.ID)
		}
	}
	return scrubbed, err
}

func (s *Store) scrub(ctx context.Context, from *manifest, old *generation, newEngine NewEngine) error {
	_, err := s.draft(ctx, len(old.Current.Homes), func(emit func(online.Chunk) error) error {
		return s.rewriteHomes(ctx, newEngine, from, old, emit)
	}, func(m *manifest, b *batch, set fields) error {
		g := m.generation(old.ID)
		if g == nil || g.ID == m.Live || g.Current.Sequence != old.Current.Sequence {
			return fmt.Errorf("%w meanwhile", ErrSuperseded)
		}
		for number := range g.Current.Homes {
			g.Current.Homes[number].Users.restart(b.segment(b.users[number]), from.Sequence, set)
		}
		g.Renewed = s.now()
		return nil
	})
	return err
}

func (s *Store) drop(ctx context.Context, id int) error {
	_, err := s.update(ctx, func(m *manifest, _ fields) error {
		if m.generation(id) == nil || id == m.Live {
			return errUnchanged
		}
		m.Generations = slices.DeleteFunc(m.Generations, func(g *generation) bool { return g.ID == id })
		return nil
	})
	return err
}

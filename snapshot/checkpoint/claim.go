package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SourceRun is the Source of a generation that workers began from nothing.
const SourceRun = "run"

// Claim is a worker's request for homes.
type Claim struct {
	// Homes are the partition numbers that Kafka assigned; at least one.
	Homes   []int
	Routing Routing
	// Partitioner gives a user's home under Routing.
	Partitioner Partitioner
	// Settings are stored when the namespace has no model yet.
	Settings map[string]string
}

// Writer is one engine's ownership of some homes. It is for one goroutine at a
// time. After ErrFenced or ErrSuperseded it is spent, and so is its engine.
type Writer struct {
	store  *Store
	claim  Claim
	owner  string
	stamp  int64
	engine Loader
	// seen is the latest manifest whose shared chunks the engine has loaded.
	seen *manifest
	// committed is the progress of the writer's homes in Redis.
	committed map[int]Home
	warnings  []string
	verified  int64
	// lost is true from the report of a loss until the commit that repairs it.
	lost    bool
	pending *attempt
	// landed is the last commit, until Commit has returned it.
	landed Result
}

// Claim takes ownership of homes, and fences out whoever had them. It returns
// ErrRouting when the live model has another routing, and ErrBehind while other
// workers are writing lost state again.
func (s *Store) Claim(ctx context.Context, claim Claim) (*Writer, error) {
	claim.Homes = slices.Compact(slices.Sorted(slices.Values(claim.Homes)))
	if err := claim.Routing.validate(); err != nil {
		return nil, err
	}
	if len(claim.Homes) == 0 || claim.Homes[0] < 0 || slices.Max(claim.Homes) >= claim.Routing.Homes {
		return nil, fmt.Errorf("cannot claim homes %v of %d", claim.Homes, claim.Routing.Homes)
	}
	w := &Writer{store: s, claim: claim, owner: randomID(), verified: s.now()}
	var err error
	w.seen, err = s.update(ctx, func(m *manifest, _ fields) error { return w.take(ctx, m) })
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Writer) take(ctx context.Context, m *manifest) error {
	s := w.store
	w.warnings = nil
	if m.Sequence == 0 {
		if err := w.warnOfRemains(ctx); err != nil {
			return err
		}
	}
	if m.live() == nil {
		m.add(&generation{Source: SourceRun, Settings: w.claim.Settings, Current: emptyState(w.claim.Routing)}, s.now())
		m.Live, m.Epoch = m.LastGeneration, m.newStamp(s.now())
	}
	if m.Recovery != nil {
		if err := w.endRecovery(m); err != nil {
			return err
		}
	}
	g := m.live()
	if g.Current.Sequence == 0 {
		// Nothing has been learned, so nothing depends on the routing or settings.
		if g.Current.Routing != w.claim.Routing || !maps.Equal(g.Settings, w.claim.Settings) && w.ownsAll() {
			g.Current, g.Settings, m.Epoch = emptyState(w.claim.Routing), w.claim.Settings, m.newStamp(s.now())
		}
	}
	if stored := g.Current.Routing; stored != w.claim.Routing {
		return fmt.Errorf("%w: %d homes by %s, not %d by %s", ErrRouting,
			stored.Homes, stored.Partitioner, w.claim.Routing.Homes, w.claim.Routing.Partitioner)
	}
	w.stamp = m.newStamp(s.now())
	for _, number := range w.claim.Homes {
		h := &g.Current.Homes[number]
		if h.Lost {
			*h = home{}
			w.warn(lostHome, number)
		}
		h.Owner, h.Stamp = w.owner, w.stamp
	}
	return nil
}

const lostHome = "the users of home %d were lost by Redis and by their worker; its partitions are read again, " +
	"so items count those events twice until `freshet replay --from-kafka`"

func emptyState(routing Routing) *state {
	return &state{Routing: routing, Homes: make([]home, routing.Homes)}
}

// warnOfRemains notices a namespace that has chunks but no manifest.
func (w *Writer) warnOfRemains(ctx context.Context) error {
	found := errors.New("found")
	err := w.store.client.Scan(ctx, chunkPrefix, func([]string) error { return found })
	if errors.Is(err, found) {
		w.warn("%s is gone but chunks remain, so Redis has evicted or lost it; starting from an empty model", w.store.key)
		return nil
	}
	return err
}

func (w *Writer) warn(format string, args ...any) {
	w.warnings = append(w.warnings, fmt.Sprintf(format, args...))
}

// Warning says what the claim found lost for good. Log it unless it is empty.
func (w *Writer) Warning() string { return strings.Join(w.warnings, "; ") }

// Generation describes the live generation as of the last claim, pull or commit.
// Build the engine from its settings.
func (w *Writer) Generation() Generation { return w.seen.describe(w.seen.live()) }

// Homes returns the committed progress of the claimed homes, after Restore.
func (w *Writer) Homes() map[int]Home {
	homes := map[int]Home{}
	for number, h := range w.committed {
		homes[number] = h.clone()
	}
	return homes
}

// Peek returns any home's offsets and state as of the last claim, pull or commit. They must not be changed.
func (w *Writer) Peek(home int) Home {
	if homes := w.seen.live().Current.Homes; home < len(homes) {
		return Home{Offsets: homes[home].Offsets, State: homes[home].State}
	}
	return Home{}
}

func (w *Writer) ownsAll() bool { return len(w.claim.Homes) == w.claim.Routing.Homes }

// Restore loads the catalogue, the items and the claimed homes' users into a
// fresh engine, which Pull and Commit load into from then on. After any error,
// start again from Claim with another engine. On damage it makes the newest
// earlier checkpoint without that chunk the current one, if there is any, and
// returns a *DamageError either way.
func (w *Writer) Restore(ctx context.Context, engine Loader) (map[int]Home, error) {
	s, current := w.store, w.seen.live().Current
	homes, err := s.readHomes(ctx, current, w.claim.Homes)
	if err == nil {
		err = s.loadSpans(ctx, engine, w.seen.spans(current, w.claim.Homes)...)
	}
	if damage, ok := errors.AsType[*DamageError](err); ok {
		return nil, s.fallBack(ctx, w.seen, damage)
	}
	if err != nil {
		return nil, err
	}
	w.engine, w.committed = engine, homes
	return w.Homes(), nil
}

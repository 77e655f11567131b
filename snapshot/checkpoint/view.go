package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/freshet/online"
)

// Generation describes a stored model at its latest checkpoint.
type Generation struct {
	ID       int               `json:"id"`
	Live     bool              `json:"live"`
	Source   string            `json:"source"`
	Created  time.Time         `json:"created"`
	Settings map[string]string `json:"settings"`
	Routing  Routing           `json:"routing"`
	// ResumeAt is where to start a partition that has no offset, in Unix
	// milliseconds, or 0.
	ResumeAt int64 `json:"resume_at,omitempty"`
	// Sequence numbers the checkpoint; it is 0, like Time, before the first.
	Sequence uint64        `json:"sequence"`
	Time     time.Time     `json:"time,omitzero"`
	Counts   online.Counts `json:"counts"`
	Users    int           `json:"users"`
	Items    int           `json:"items"`
	// The bytes that a restart reads.
	UserBytes    int64 `json:"user_bytes"`
	ItemBytes    int64 `json:"item_bytes"`
	CatalogBytes int64 `json:"catalog_bytes"`
}

func (m *manifest) describe(g *generation) Generation {
	st := g.Current
	out := Generation{
		ID: g.ID, Live: g.ID == m.Live, Source: g.Source, Created: time.UnixMilli(g.Created).UTC(),
		Settings: maps.Clone(g.Settings), Routing: st.Routing, ResumeAt: g.ResumeAt, Sequence: st.Sequence,
		Counts: st.Counts, Users: st.userCount(st.allHomes()), Items: st.ItemCount,
		ItemBytes: st.Items.Bytes, CatalogBytes: m.Catalog.Bytes,
	}
	if st.Sequence != 0 {
		out.Time = time.UnixMilli(st.Time).UTC()
	}
	for _, h := range st.Homes {
		out.UserBytes += h.Users.Bytes
	}
	return out
}

// Generations lists what is stored, oldest first.
func (s *Store) Generations(ctx context.Context) ([]Generation, error) {
	m, err := s.read(ctx)
	if err != nil || m == nil {
		return nil, err
	}
	var list []Generation
	for _, g := range m.Generations {
		list = append(list, m.describe(g))
	}
	return list, nil
}

// View reads one checkpoint and changes nothing. Use it at once: when workers
// have replaced what it reads, its methods return ErrSuperseded.
type View struct {
	Generation
	// Homes are the offsets, state and rejected records of every home.
	Homes map[int]Home
	// StoredBytes is the size of all chunks that the namespace keeps.
	StoredBytes int64

	store    *Store
	manifest *manifest
	viewed   *generation
}

// Live is the id that stands for the live generation in View.
const Live = 0

// View opens a generation's latest checkpoint without loading the model. It
// returns ErrNoCheckpoint when id is Live and nothing is.
func (s *Store) View(ctx context.Context, id int) (*View, error) {
	for {
		m, err := s.read(ctx)
		if err != nil {
			return nil, err
		}
		if m == nil || id == Live && m.live() == nil {
			return nil, ErrNoCheckpoint
		}
		g := m.generation(cmp.Or(id, m.Live))
		if g == nil {
			return nil, errNoGeneration(id)
		}
		v := &View{Generation: m.describe(g), store: s, manifest: m, viewed: g}
		for _, c := range m.chains() {
			v.StoredBytes += c.Bytes
		}
		v.Homes, err = s.readHomes(ctx, g.Current, g.Current.allHomes())
		if err == nil {
			return v, nil
		}
		if err = s.unlessMoved(ctx, m, err); !errors.Is(err, ErrSuperseded) {
			return nil, err
		}
	}
}

func errNoGeneration(id int) error {
	return fmt.Errorf("there is no generation %d: see `freshet snapshot list`", id)
}

// LoadAll loads the whole model into a fresh engine.
func (v *View) LoadAll(ctx context.Context, engine Loader) error {
	return v.load(ctx, engine, v.viewed.Current.allHomes(), nil, nil)
}

// LoadItems loads the catalogue and the items, and no user.
func (v *View) LoadItems(ctx context.Context, engine Loader) error {
	return v.load(ctx, engine, nil, nil, nil)
}

// LoadUser loads the catalogue, the items and one user, reading only the chunks
// that can hold that user.
func (v *View) LoadUser(ctx context.Context, engine Loader, user string, partitioner Partitioner) error {
	return v.loadUser(ctx, engine, user, partitioner, true)
}

// AddUser loads one more user into an engine that has the view's items.
func (v *View) AddUser(ctx context.Context, engine Loader, user string, partitioner Partitioner) error {
	return v.loadUser(ctx, engine, user, partitioner, false)
}

func (v *View) loadUser(ctx context.Context, engine Loader, user string, partitioner Partitioner, withItems bool) error {
	shard := online.ShardOf(user)
	return v.load(ctx, engine, []int{partitioner.under(v.Routing)(user)},
		func(other string) bool { return other == user },
		func(c located) bool {
			if c.span.kind != online.UserChunk {
				return !withItems
			}
			return shard < c.FirstShard || shard > c.LastShard
		})
}

func (v *View) load(ctx context.Context, engine Loader, homes []int, keep func(string) bool, skip func(located) bool) error {
	chunks, err := v.locate(ctx, homes)
	if err == nil {
		if skip != nil {
			chunks = slices.DeleteFunc(chunks, skip)
		}
		err = v.store.load(ctx, chunks, engine, keep)
	}
	return v.store.unlessMoved(ctx, v.manifest, err)
}

func (v *View) locate(ctx context.Context, homes []int) ([]located, error) {
	st := v.viewed.Current
	if v.Live && v.manifest.Recovery != nil || slices.ContainsFunc(homes, func(h int) bool { return st.Homes[h].Lost }) {
		return nil, fmt.Errorf("%w: try again when the workers have written it again", ErrStateLost)
	}
	var chunks []located
	if v.viewed.Unmerged != nil {
		chunks = locateIn(new(catalogSpan(chain{})), 0, *v.viewed.Unmerged, nil)
	}
	rest, err := v.store.locate(ctx, v.manifest.spans(st, homes)...)
	return append(chunks, rest...), err
}

package checkpoint_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

// counter is an engine whose right state is easy to compute: it counts the events
// of each user and item, and merges item counts like the real one.
type counter struct {
	mu          sync.Mutex
	users       map[string]int
	items, base map[string]int
	// catalog holds titles, and "forget:" plus the user for the forgotten.
	catalog                  map[string]int
	dirtyUsers, dirtyCatalog map[string]bool
	// padding is added to each user chunk.
	padding int
	loads   int
	open    bool
}

// The counts travel as items.
const eventsItem, forgetsItem = "#events", "#forgets"

type rows struct {
	Kind    online.ChunkKind
	Rows    map[string]int
	Padding string `json:",omitempty"`
}

func newCounter() *counter {
	return &counter{
		users: map[string]int{}, items: map[string]int{}, base: map[string]int{}, catalog: map[string]int{},
		dirtyUsers: map[string]bool{}, dirtyCatalog: map[string]bool{},
	}
}

func (c *counter) learn(e online.Event) {
	c.items[eventsItem]++
	switch e.Kind {
	case online.Forget:
		c.items[forgetsItem]++
		delete(c.users, e.User)
		c.catalog["forget:"+forgetHash(e.User)], c.dirtyCatalog["forget:"+forgetHash(e.User)] = 1, true
	case online.ItemUpdate:
		c.catalog[e.Item], c.dirtyCatalog[e.Item] = 1, true
	default:
		c.users[e.User]++
		c.items[e.Item]++
		c.dirtyUsers[e.User] = true
	}
}

func forgetHash(user string) string { return strings.ToUpper(user) }

func (c *counter) counts() online.Counts {
	return online.Counts{Events: int64(c.items[eventsItem]), Forgets: int64(c.items[forgetsItem])}
}

func (c *counter) Load(data []byte, keep func(string) bool) error {
	var in rows
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open {
		panic("Load while a cut is open")
	}
	c.loads++
	for id, n := range in.Rows {
		switch {
		case in.Kind == online.ItemChunk:
			c.items[id] += n - c.base[id]
			c.base[id] = n
		case in.Kind == online.CatalogChunk:
			c.catalog[id] = n
		case keep == nil || keep(id):
			c.users[id] = n
		}
	}
	maps.DeleteFunc(c.users, func(user string, _ int) bool { return c.catalog["forget:"+forgetHash(user)] > 0 })
	return nil
}

type counterCut struct {
	engine         *counter
	chunks         []online.Chunk
	items          map[string]int
	users, catalog map[string]bool
	// beforeEnd runs when all chunks are out.
	beforeEnd func()
}

func (c *counter) cut(o online.CutOptions) checkpoint.Cut {
	if c.open {
		panic("two cuts at once")
	}
	cut := &counterCut{engine: c, items: maps.Clone(c.items), users: c.dirtyUsers, catalog: c.dirtyCatalog}
	c.open, c.dirtyUsers, c.dirtyCatalog = true, map[string]bool{}, map[string]bool{}
	add := func(chunk online.Chunk, from map[string]int, padding int, include func(id string) bool) {
		picked := maps.Clone(from)
		maps.DeleteFunc(picked, func(id string, _ int) bool { return !include(id) })
		if len(picked) > 0 {
			chunk.Data, _ = json.Marshal(rows{chunk.Kind, picked, strings.Repeat("x", padding*len(picked))})
			cut.chunks = append(cut.chunks, chunk)
		}
	}
	add(online.Chunk{Kind: online.CatalogChunk}, c.catalog, 0, func(id string) bool { return o.WholeCatalog || cut.catalog[id] })
	add(online.Chunk{Kind: online.ItemChunk}, c.items, 0, func(id string) bool { return o.WholeItems || c.items[id] != c.base[id] })
	homes := map[int]bool{}
	for user := range c.users {
		homes[o.Home(user)] = true
	}
	const width = online.Shards / 2
	for _, home := range slices.Sorted(maps.Keys(homes)) {
		for first := 0; first < online.Shards; first += width {
			add(online.Chunk{Kind: online.UserChunk, Home: home, FirstShard: first, LastShard: first + width - 1}, c.users, c.padding,
				func(user string) bool {
					return (o.WholeHome != nil && o.WholeHome(home) || cut.users[user]) && o.Home(user) == home && online.ShardOf(user)/width*width == first
				})
		}
	}
	return cut
}

func (c *counterCut) Encode(emit func(online.Chunk) error) error {
	for _, chunk := range c.chunks {
		if err := emit(chunk); err != nil {
			return err
		}
	}
	if c.beforeEnd != nil {
		c.beforeEnd()
	}
	return nil
}

func (c *counterCut) Commit() { c.engine.open, c.engine.base = false, c.items }

func (c *counterCut) Abandon() {
	c.engine.open = false
	maps.Copy(c.engine.dirtyUsers, c.users)
	maps.Copy(c.engine.dirtyCatalog, c.catalog)
}

func newEngine(map[string]string) (checkpoint.Engine, error) {
	c := newCounter()
	return checkpoint.Engine{Loader: c, Cut: c.cut}, nil
}

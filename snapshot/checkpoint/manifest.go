package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"example.com/freshet/online"
)

const (
	formatVersion = 1

	manifestName = "manifest"
	itemsName    = "items"
	catalogName  = "catalogue"

	// historyLength is how many changes back a writer can prove that the
	// manifest descends from the one it knew.
	historyLength = 256
)

// manifest is the root of everything stored. Times are in Unix milliseconds.
type manifest struct {
	Version int `json:"version"`
	// Sequence grows with every change.
	Sequence uint64 `json:"sequence"`
	// History holds a random token for each recent change, this one last.
	History []string `json:"history"`
	// Stamp is the latest stamp given out. Stamps order claims and epochs, and
	// follow the clock so that they still do after Redis has lost everything.
	Stamp int64 `json:"stamp"`
	// Epoch is the stamp of the last replacement of the live checkpoint. It ends
	// all earlier claims.
	Epoch int64 `json:"epoch"`
	// Live is the id of the generation that workers run, or 0.
	Live           int           `json:"live"`
	LastGeneration int           `json:"last_generation"`
	Generations    []*generation `json:"generations"`
	Catalog        chain         `json:"catalog"`
	// Forgot is the sequence at which a user was last forgotten.
	Forgot uint64 `json:"forgot,omitempty"`
	// Drafts are the batches being written outside a commit, with their start times.
	Drafts map[string]int64 `json:"drafts,omitempty"`
	// Retired chains stay a moment for readers under way.
	Retired  []retired `json:"retired,omitempty"`
	Recovery *recovery `json:"recovery,omitempty"`
}

// generation is one model: built once, then carried on by workers.
type generation struct {
	ID       int               `json:"id"`
	Source   string            `json:"source"`
	Created  int64             `json:"created"`
	Settings map[string]string `json:"settings"`
	ResumeAt int64             `json:"resume_at,omitempty"`
	// Replaced is the generation that was live before this one.
	Replaced int `json:"replaced,omitempty"`
	// Renewed is when the rewriting of all its chains last began.
	Renewed int64  `json:"renewed"`
	Current *state `json:"current"`
	// Last is the checkpoint before Current. Anchor is an older one that soon
	// shares no chunk with Current. Only the live generation has them.
	Last   *state `json:"last,omitempty"`
	Anchor *state `json:"anchor,omitempty"`
	// Unmerged is the catalogue that came with a rebuild or an import. It joins
	// the namespace's at promotion. Forgets says that it may forget users.
	Unmerged *segment `json:"unmerged,omitempty"`
	Forgets  bool     `json:"forgets,omitempty"`
}

// state is one consistent checkpoint.
type state struct {
	Sequence  uint64        `json:"sequence"`
	Time      int64         `json:"time"`
	Routing   Routing       `json:"routing"`
	Counts    online.Counts `json:"counts"`
	ItemCount int           `json:"item_count"`
	Items     chain         `json:"items"`
	Homes     []home        `json:"homes"`
	// Catalog is set in Last and Anchor: the catalogue as it was then.
	Catalog chain `json:"catalog,omitzero"`
}

type home struct {
	Owner string `json:"owner,omitempty"`
	Stamp int64  `json:"stamp,omitempty"`
	// Commit is the last batch that the home's owner committed.
	Commit  string              `json:"commit,omitempty"`
	Offsets map[string]Position `json:"offsets,omitempty"`
	State   []byte              `json:"state,omitempty"`
	// Rejected is the name of the field that holds the tally.
	Rejected string `json:"rejected,omitempty"`
	// UserCount is an even share of its owner's users, so only sums are exact.
	UserCount int   `json:"user_count,omitempty"`
	Users     chain `json:"users,omitzero"`
	// Lost means that only the owner's memory holds the users.
	Lost bool `json:"lost,omitempty"`
}

// chain is a whole copy followed by the changes since, one segment a commit.
type chain struct {
	ID     string `json:"id,omitempty"`
	Length int    `json:"length,omitempty"`
	// Tip is the batch of the last segment.
	Tip string `json:"tip,omitempty"`
	// Base is the size of the first segment, and Bytes that of all.
	Base  int64 `json:"base,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`
	// Began is a sequence such that no user forgotten until then is in the chain.
	Began uint64 `json:"began,omitempty"`
	// Follows is the chain that this one restarted, and After its length then.
	Follows string `json:"follows,omitempty"`
	After   int    `json:"after,omitempty"`
	// Damaged is when a worker found a chunk missing or wrong.
	Damaged int64 `json:"damaged,omitempty"`
}

type retired struct {
	Chain chain `json:"chain"`
	Until int64 `json:"until"`
}

func homeName(number int) string { return "home " + strconv.Itoa(number) }

func decodeManifest(key string, text []byte) (*manifest, error) {
	m := new(manifest)
	err := json.Unmarshal(text, m)
	// A later format may give the other fields other types. Unmarshal reads on past those.
	if m.Version > formatVersion {
		return nil, fmt.Errorf("%s has format %d, %w", key, m.Version, ErrFutureFormat)
	}
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, &DamageError{Chain: manifestName, Key: key, Problem: "is unreadable: " + err.Error()}
	}
	return m, nil
}

func (m *manifest) validate() error {
	if m.Version != formatVersion || len(m.History) == 0 {
		return errors.New("no version or history")
	}
	for _, g := range m.Generations {
		if g == nil || g.ID < 1 || g.Current == nil || g.Unmerged != nil && !g.Unmerged.valid() {
			return errors.New("a generation is incomplete")
		}
		for _, st := range g.states() {
			if st.Routing.validate() != nil || len(st.Homes) != st.Routing.Homes {
				return fmt.Errorf("the homes of generation %d do not match its routing", g.ID)
			}
		}
	}
	if m.live() == nil && (m.Live != 0 || m.Recovery != nil) {
		return errors.New("the live generation is missing")
	}
	return nil
}

// clone returns a deep copy. A nil manifest gives an empty one.
func (m *manifest) clone() *manifest {
	if m == nil {
		return &manifest{Version: formatVersion}
	}
	c := *m
	c.History, c.Retired, c.Drafts = slices.Clone(m.History), slices.Clone(m.Retired), maps.Clone(m.Drafts)
	c.Generations = make([]*generation, len(m.Generations))
	for i, g := range m.Generations {
		copied := *g
		copied.Current, copied.Last, copied.Anchor = g.Current.clone(), g.Last.clone(), g.Anchor.clone()
		c.Generations[i] = &copied
	}
	if m.Recovery != nil {
		r := *m.Recovery
		r.Present = slices.Clone(r.Present)
		c.Recovery = &r
	}
	return &c
}

func (st *state) clone() *state {
	if st == nil {
		return nil
	}
	c := *st
	c.Homes = slices.Clone(st.Homes)
	return &c
}

// token names this version of the manifest; it is empty when there is none.
func (m *manifest) token() string {
	if m == nil || len(m.History) == 0 {
		return ""
	}
	return m.History[len(m.History)-1]
}

// descendsFrom is true also when too much has happened since to tell.
func (m *manifest) descendsFrom(earlier *manifest) bool {
	return m != nil && (slices.Contains(m.History, earlier.token()) || m.Sequence >= earlier.Sequence+historyLength)
}

func (m *manifest) newStamp(now int64) int64 {
	m.Stamp = max(m.Stamp+1, now)
	return m.Stamp
}

func (m *manifest) live() *generation {
	if m == nil {
		return nil
	}
	return m.generation(m.Live)
}

func (m *manifest) generation(id int) *generation {
	for _, g := range m.Generations {
		if g.ID == id {
			return g
		}
	}
	return nil
}

// fallback returns a copy of the live checkpoint to keep as Last or Anchor.
func (m *manifest) fallback() *state {
	st := m.live().Current.clone()
	st.Catalog = m.Catalog
	return st
}

// states returns the generation's checkpoints, newest first.
func (g *generation) states() []*state {
	return slices.DeleteFunc([]*state{g.Current, g.Last, g.Anchor}, func(st *state) bool { return st == nil })
}

func (st *state) chains() []chain {
	chains := []chain{st.Catalog, st.Items}
	for _, h := range st.Homes {
		chains = append(chains, h.Users)
	}
	return chains
}

// chains returns the longest version of each chain that a checkpoint uses, by id.
func (m *manifest) chains() map[string]chain {
	all := []chain{m.Catalog}
	for _, g := range m.Generations {
		for _, st := range g.states() {
			all = append(all, st.chains()...)
		}
	}
	byID := map[string]chain{}
	for _, c := range all {
		if c.Length > byID[c.ID].Length {
			byID[c.ID] = c
		}
	}
	return byID
}

// tallies returns the names of the fields that hold tallies in use.
func (m *manifest) tallies() map[string]bool {
	names := map[string]bool{}
	for _, g := range m.Generations {
		for _, st := range g.states() {
			for _, h := range st.Homes {
				if h.Rejected != "" {
					names[h.Rejected] = true
				}
			}
		}
	}
	return names
}

func (st *state) allHomes() []int {
	numbers := make([]int, len(st.Homes))
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func (st *state) userCount(homes []int) (users int) {
	for _, h := range homes {
		users += st.Homes[h].UserCount
	}
	return users
}

func (st *state) shareUsers(homes []int, users int) {
	for i, h := range homes {
		st.Homes[h].UserCount = (users + i) / len(homes)
	}
}

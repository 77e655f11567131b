package consumer

import (
	"encoding/binary"
	"slices"
	"strings"
)

// pathNode is a step in the tree of JSON paths that are read.
type pathNode struct {
	key      string
	slot     int // where the value goes, or -1 when the node only leads to others
	children []*pathNode
	short    []shortKey
}

// shortKey is a child whose key fits in a word together with its quotes and colon.
type shortKey struct {
	word, mask uint64
	size       int
	node       *pathNode
}

// shortChild matches the member at data[i:] against the short keys, which
// include the usual ones, and returns the position after its colon.
func (n *pathNode) shortChild(data []byte, i int) (*pathNode, int) {
	if n != nil && i+8 <= len(data) {
		word := binary.LittleEndian.Uint64(data[i:])
		for k := range n.short {
			if key := &n.short[k]; word&key.mask == key.word {
				return key.node, i + key.size
			}
		}
	}
	return nil, i
}

func (n *pathNode) child(key []byte) *pathNode {
	for _, c := range n.children {
		if c.key == string(key) {
			return c
		}
	}
	return nil
}

func (n *pathNode) descend(keys ...string) *pathNode {
	for _, key := range keys {
		next := n.child([]byte(key))
		if next == nil {
			next = &pathNode{key: key, slot: -1}
			n.children = append(n.children, next)
			if written := append(appendString(nil, key), ':'); len(written) <= 8 {
				word := binary.LittleEndian.Uint64(append(written, make([]byte, 8)...))
				n.short = append(n.short, shortKey{word, 1<<(8*len(written)) - 1, len(written), next})
			}
		}
		n = next
	}
	return n
}

// catalogKeys are the keys that a catalogue file may use besides the standard ones.
var catalogKeys = fieldPaths{
	fieldItem:      {"item_id", "itemId", "movieId", "movie_id", "product_id", "productId", "id", "sku"},
	fieldTitle:     {"name"},
	fieldTags:      {"genres", "genre", "categories", "category"},
	fieldAvailable: {"availability", "is_available", "in_stock"},
	fieldPublished: {"published_at", "publishedAt", "release_date"},
}

// jsonLayout says where the fields of a JSON record are.
type jsonLayout struct {
	root     pathNode
	slots    int
	chosen   sources // by --field, and by standard name for the other fields
	standard sources // slot f holds the standard name of field f
	custom   []int   // the slots that only --field names
}

func newJSONLayout(paths fieldPaths, catalog bool) *jsonLayout {
	l := &jsonLayout{}
	for f := range fieldCount {
		l.standard[f] = l.place(f.String())
	}
	for f := range fieldCount {
		switch {
		case catalog && f != fieldFeatures:
			l.chosen[f] = l.place(slices.Concat(paths[f], []string{f.String()}, catalogKeys[f])...)
		case len(paths[f]) == 0:
			l.chosen[f] = l.standard[f]
		default:
			l.chosen[f] = l.place(paths[f]...)
			for _, slot := range l.chosen[f] {
				if slot >= int(fieldCount) && !catalog {
					l.custom = append(l.custom, slot)
				}
			}
		}
	}
	return l
}

// place gives each path a slot. "a.b" matches a nested key and a key with a dot in it.
func (l *jsonLayout) place(paths ...string) (slots []int) {
	for _, path := range paths {
		nested := l.root.descend(strings.Split(path, ".")...)
		if nested.slot < 0 {
			nested.slot = l.slots
			l.root.descend(path).slot = l.slots
			l.slots++
		}
		slots = append(slots, nested.slot)
	}
	return slots
}

// sourcesFor picks the names by which a scanned record is read. One with a type
// and none of the paths of --field is in the standard form: that lets item and
// forget events, and those that Freshet itself sends, share a clickstream's topic.
func (l *jsonLayout) sourcesFor(shapes []shape) *sources {
	if len(l.custom) == 0 || shapes[fieldType] != quoted || shapes[fieldUser] == object || shapes[fieldItem] == object {
		return &l.chosen
	}
	for _, slot := range l.custom {
		if shapes[slot] != absent {
			return &l.chosen
		}
	}
	return &l.standard
}

// Package lsh finds sparse vectors that are probably alike without comparing
// all pairs, by locality-sensitive hashing.
//
// In each band a vector's signature is a MinHash of its keys, then SimHash bits
// of its values, then a second MinHash. Two vectors share a MinHash with the
// probability of their Jaccard similarity, and a SimHash bit the more often the
// smaller their angle. A band keeps its signatures sorted, so those beside a
// query share the longest prefix with it, and a crowded bucket costs no more to
// search than an empty one.
package lsh

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"example.com/freshet/online/table"
)

const (
	bands   = 16
	simBits = 16
)

// Signature is a vector's place in each band.
type Signature [bands]uint64

// Sign returns the signature of a vector, given as keys and values. With all
// values 0 it rests on the keys alone.
func Sign(vector func(yield func(key uint64, value float32) bool)) (s Signature) {
	var first, second [bands]uint32
	var sides [bands][simBits]float32
	for b := range bands {
		first[b], second[b] = math.MaxUint32, math.MaxUint32
	}
	for key, value := range vector {
		key = table.Mix(key)
		for b := range bands {
			hash := table.Mix(key + uint64(b))
			first[b], second[b] = min(first[b], uint32(hash)), min(second[b], uint32(hash>>32))
			if value == 0 {
				continue
			}
			planes, signed := table.Mix(hash), [2]float32{-value, value}
			for bit := range simBits {
				sides[b][bit] += signed[planes>>bit&1]
			}
		}
	}
	for b := range bands {
		s[b] = uint64(first[b])<<32 | table.Mix(uint64(second[b]))>>48
		for bit, side := range sides[b] {
			if side > 0 {
				s[b] |= 1 << (16 + bit)
			}
		}
	}
	return s
}

// A leaf is one vector in one band. Equal signatures go by a hash of the
// vector's key, so that neither ids nor the order of arrival make a difference.
type leaf struct {
	signature, order uint64
	id               uint32
}

func leafOf(band int, id uint32, key uint64, s *Signature) leaf {
	return leaf{s[band], table.Mix(table.Mix(key) + uint64(band)), id}
}

func (a leaf) compare(b leaf) int {
	if a.signature != b.signature {
		return cmp.Compare(a.signature, b.signature)
	}
	return cmp.Compare(a.order, b.order)
}

func (a leaf) before(b leaf) bool { return a.compare(b) < 0 }

// Forest holds signatures. Any number of searches may run at once, but none
// beside a change.
type Forest struct {
	trees   [bands]*btree.BTreeG[leaf]
	threads int
}

// NewForest returns an empty forest that adds on at most so many threads.
func NewForest(threads int) *Forest {
	f := &Forest{threads: threads}
	for b := range f.trees {
		f.trees[b] = btree.NewBTreeGOptions(leaf.before, btree.Options{NoLocks: true})
	}
	return f
}

// Vector names one vector.
type Vector struct {
	ID uint32
	// Key must be unique, and the same in every process.
	Key uint64
}

// threadVectors is the number of new vectors that make a thread worth waking.
const threadVectors = 1024

// Add files vectors under the signatures that sign gives, which it may ask for on several threads.
// Many at once cost much less each, because they go into each tree in its order.
func (f *Forest) Add(vectors []Vector, sign func(id uint32) *Signature) {
	threads := min(f.threads, 1+len(vectors)/threadVectors)
	signatures := make([]*Signature, len(vectors))
	share(threads, len(vectors), func(from, to int) {
		for i := from; i < to; i++ {
			signatures[i] = sign(vectors[i].ID)
		}
	})
	share(min(threads, bands), bands, func(from, to int) {
		leaves := make([]leaf, len(vectors))
		for b := from; b < to; b++ {
			for i, v := range vectors {
				leaves[i] = leafOf(b, v.ID, v.Key, signatures[i])
			}
			slices.SortFunc(leaves, leaf.compare)
			for _, l := range leaves {
				f.trees[b].Load(l)
			}
		}
	})
}

// share gives each thread a part of n things to work on, and waits for them.
func share(threads, n int, work func(from, to int)) {
	var others sync.WaitGroup
	for t := 1; t < threads; t++ {
		others.Go(func() { work(t*n/threads, (t+1)*n/threads) })
	}
	work(0, n/threads)
	others.Wait()
}

// Remove undoes an Add.
func (f *Forest) Remove(key uint64, s *Signature) {
	for b, tree := range f.trees {
		tree.Delete(leafOf(b, 0, key, s))
	}
}

// Near appends the ids of other vectors that share a MinHash with this one: in
// each band at most reach on either side of it. An id may come several times.
func (f *Forest) Near(ids []uint32, key uint64, s *Signature, reach int) []uint32 {
	for b, tree := range f.trees {
		pivot, left := leafOf(b, 0, key, s), reach
		take := func(l leaf) bool {
			if l.signature>>32 != pivot.signature>>32 {
				return false
			}
			if l.order != pivot.order {
				ids = append(ids, l.id)
				left--
			}
			return left > 0
		}
		tree.Ascend(pivot, take)
		left = reach
		tree.Descend(pivot, take)
	}
	return ids
}

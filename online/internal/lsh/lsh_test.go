package lsh_test

import (
	"slices"
	"testing"

	"example.com/freshet/online/internal/lsh"
)

// span is the signature of the keys from first on, all with one value.
func span(first, n uint64, value float32) *lsh.Signature {
	s := lsh.Sign(func(yield func(uint64, float32) bool) {
		for i := range n {
			if !yield(first+i, value) {
				return
			}
		}
	})
	return &s
}

func TestSharedBandsFollowJaccard(t *testing.T) {
	const trials = 500
	for _, shift := range []uint64{0, 10, 30, 60} {
		shared := 0
		for trial := range uint64(trials) {
			f := lsh.NewForest(1)
			add(f, 1, span(1000*trial+shift, 60, 0))
			shared += len(f.Near(nil, 2, span(1000*trial, 60, 0), 1))
		}
		got, want := float64(shared)/float64(trials*len(lsh.Signature{})), float64(60-shift)/float64(60+shift)
		if got < want-0.03 || got > want+0.03 {
			t.Errorf("shift %d: share of bands = %.3f, want %.3f", shift, got, want)
		}
	}
}

func TestACrowdedBucketOffersThoseWhoAgree(t *testing.T) {
	const agreeing, reach = 7, 2
	f := lsh.NewForest(1)
	for id := range uint32(1000) {
		value := float32(-1)
		if id == agreeing {
			value = 2
		}
		add(f, id, span(0, 5, value))
	}
	query := span(0, 5, 1)
	if got := f.Near(nil, 5000, query, reach); !slices.Contains(got, agreeing) || len(got) > 2*reach*len(query) {
		t.Errorf("got %v, want a few ids with %d among them", got, agreeing)
	}
	if got := f.Near(nil, agreeing, query, reach); slices.Contains(got, agreeing) {
		t.Errorf("got %v, want the vector itself left out", got)
	}
	f.Remove(agreeing, span(0, 5, 2))
	if got := f.Near(nil, 5000, query, reach); slices.Contains(got, agreeing) {
		t.Errorf("got %v after %d was removed", got, agreeing)
	}
}

func add(f *lsh.Forest, id uint32, s *lsh.Signature) {
	f.Add([]lsh.Vector{{ID: id, Key: uint64(id)}}, func(uint32) *lsh.Signature { return s })
}

func TestAddingManyOnThreadsIsTheSameAsOneByOne(t *testing.T) {
	sign := func(id uint32) *lsh.Signature { return span(uint64(id/4), 6, float32(id%3)-1) }
	together, singly := lsh.NewForest(3), lsh.NewForest(1)
	var vectors []lsh.Vector
	for id := range uint32(2500) {
		vectors = append(vectors, lsh.Vector{ID: id, Key: uint64(id)})
		add(singly, id, sign(id))
	}
	together.Add(vectors, sign)
	for _, v := range vectors {
		got, want := together.Near(nil, v.Key, sign(v.ID), 2), singly.Near(nil, v.Key, sign(v.ID), 2)
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Fatalf("near %d: got %v, want %v", v.ID, got, want)
		}
	}
}

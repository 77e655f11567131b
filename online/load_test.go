package online_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

func TestChunksHoldOneHomeAndSayWhichShards(t *testing.T) {
	home := func(user string) int { return len(user) % 3 }
	e, found := trainedToy(t), 0
	cut := e.Cut(online.CutOptions{Home: home})
	err := cut.Encode(func(c online.Chunk) error {
		return toyEngine(t).Load(c.Data, func(user string) bool {
			found++
			if shard := online.ShardOf(user); home(user) != c.Home || shard < c.FirstShard || shard > c.LastShard {
				t.Errorf("%s is in the chunk of home %d, shards %d to %d", user, c.Home, c.FirstShard, c.LastShard)
			}
			return false
		})
	})
	cut.Commit()
	if err != nil || found != e.UserCount() {
		t.Errorf("got %d users, %v; want %d", found, err, e.UserCount())
	}
	if chunks := modeltest.Commit(t, e, online.CutOptions{}); e.Changed() || len(chunks) != 0 {
		t.Errorf("with nothing new: got %d chunks, changed %v", len(chunks), e.Changed())
	}
}

func TestLoadRefusesAnotherModelAndANewerFormat(t *testing.T) {
	chunk := modeltest.Commit(t, trainedToy(t), online.Whole)[0]
	other := toyEngine(t, func(o *online.Options) { o.Factors = 9 })
	if err := other.Load(chunk, nil); !errors.Is(err, online.ErrOtherModel) || !strings.Contains(err.Error(), "freshet replay") {
		t.Errorf("got %v, want %v, with the way out", err, online.ErrOtherModel)
	}
	chunk[0] = online.ChunkVersion + 1
	if err := toyEngine(t).Load(chunk, nil); !errors.Is(err, online.ErrNewerFormat) {
		t.Errorf("got %v, want %v", err, online.ErrNewerFormat)
	}
}

// FuzzLoad checks that a damaged chunk is refused or loaded, and that what was
// loaded can be written and read again.
func FuzzLoad(f *testing.F) {
	e := toyEngine(f)
	e.Learn(slices.Concat(modeltest.Catalog()[:3], modeltest.Stream(1, 12), []online.Event{forget("2", start)}))
	for _, chunk := range modeltest.Commit(f, e, online.Whole) {
		f.Add(chunk)
		f.Add(chunk[:len(chunk)/2])
	}
	f.Fuzz(func(t *testing.T, chunk []byte) {
		e := toyEngine(t)
		if e.Load(chunk, nil) != nil {
			return
		}
		again := toyEngine(t)
		modeltest.Load(t, again, modeltest.Commit(t, e, online.Whole), nil)
		if again.UserCount() != e.UserCount() || again.Counts() != e.Counts() {
			t.Errorf("got %d users and %+v, want %d and %+v", again.UserCount(), again.Counts(), e.UserCount(), e.Counts())
		}
	})
}

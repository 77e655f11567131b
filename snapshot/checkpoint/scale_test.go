package checkpoint_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

// sizedCut has the sizes of 1 million users of 1 kB and 100,000 items of 1.5 kB,
// of which 25,000 users and a third of the items change in each commit.
type sizedCut struct {
	opts  online.CutOptions
	homes int
}

var filler = make([]byte, 2<<20+100_000)

func (c sizedCut) Encode(emit func(online.Chunk) error) error {
	spread := func(chunk online.Chunk, whole bool, all, changed int) error {
		size := changed
		if whole {
			size = all
		}
		for at := 0; at < size; at += len(filler) {
			chunk.Data = filler[:min(len(filler), size-at)]
			chunk.FirstShard, chunk.LastShard = at*online.Shards/size, (at+len(chunk.Data)-1)*online.Shards/size
			if err := emit(chunk); err != nil {
				return err
			}
		}
		return nil
	}
	for home := range c.homes {
		whole := c.opts.WholeHome != nil && c.opts.WholeHome(home)
		if err := spread(online.Chunk{Kind: online.UserChunk, Home: home}, whole, 1e9/c.homes, 25e6/c.homes); err != nil {
			return err
		}
	}
	return spread(online.Chunk{Kind: online.ItemChunk}, c.opts.WholeItems, 150e6, 50e6)
}

func (sizedCut) Commit()  {}
func (sizedCut) Abandon() {}

type discard struct{}

func (discard) Load([]byte, func(string) bool) error { return nil }

// BenchmarkMillionUsers makes 60 commits, 5 s apart by the store's clock, and
// reports what they write and Redis's peak memory. It needs 5 GiB.
func BenchmarkMillionUsers(b *testing.B) {
	for _, homes := range []int{1, 12} {
		b.Run(fmt.Sprint(homes, " homes"), func(b *testing.B) {
			server := testrig.PrivateRedis(b)
			w := newWorld(b, server.URL(), homes)
			claim := checkpoint.Claim{Routing: w.routing, Partitioner: partition}
			for home := range homes {
				claim.Homes = append(claim.Homes, home)
			}
			writer := must(w.store.Claim(ctx, claim))(b)
			must(writer.Restore(ctx, discard{}))(b)
			var users, items, commits float64
			for b.Loop() {
				for i := range 60 {
					w.wait(5 * time.Second)
					result := must(writer.Commit(ctx, func(o online.CutOptions) (checkpoint.Cut, checkpoint.Progress) {
						return sizedCut{o, homes}, checkpoint.Progress{Changed: true}
					}))(b)
					if i >= 5 { // The first ones write everything twice.
						users, items, commits = users+float64(result.UserBytes), items+float64(result.ItemBytes), commits+1
					}
				}
			}
			peak := regexp.MustCompile(`used_memory_peak:(\d+)`).FindStringSubmatch(server.Do("info", "memory"))[1]
			b.ReportMetric(must(strconv.ParseFloat(peak, 64))(b)/(1<<30), "peak-GiB")
			b.ReportMetric(users/commits/1e6, "user-MB/commit")
			b.ReportMetric(items/commits/1e6, "item-MB/commit")
		})
	}
}

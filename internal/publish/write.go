package publish

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

// A job makes one kind of list.
type job struct {
	kind snapshot.Kind
	rank func(ids []string, emit online.Emit)
}

// jobs are all the kinds of list that an engine gives.
type jobs struct{ users, stripped, similar, popular job }

func newJobs(e *online.Engine, size int) jobs {
	return jobs{
		users:    job{snapshot.Top, func(ids []string, emit online.Emit) { e.Lists(ids, size, emit) }},
		stripped: job{snapshot.Top, e.Strip},
		similar:  job{snapshot.Similar, func(ids []string, emit online.Emit) { e.SimilarLists(ids, size, emit) }},
		popular: job{snapshot.Popular, func(tags []string, emit online.Emit) {
			for _, tag := range tags {
				if tag == "" {
					emit(tag, e.Popular(size), true)
				} else {
					items := e.Popular(size, tag)
					emit(tag, items, len(items) > 0)
				}
			}
		}},
	}
}

const (
	// laneSize is the most lists in one round trip to Redis.
	laneSize = 256
	// threadSize is the number of lists that make a thread worth waking.
	threadSize = 24
)

// writer makes lists and writes them, on several threads when there are many.
type writer struct {
	// There are two lanes for each thread, so that one ranks while the other waits for Redis.
	lanes []*lane
	// ranking holds a token for each lane that is ranking.
	ranking chan struct{}
}

type lane struct {
	batch   *snapshot.Batch
	kind    snapshot.Kind
	updated int64
	emit    online.Emit
}

func newWriter(client *snapshot.Client, threads int) *writer {
	w := &writer{ranking: make(chan struct{}, threads)}
	for range 2 * threads {
		l := &lane{batch: client.NewBatch()}
		l.emit = func(id string, items []online.Scored, known bool) {
			if known {
				l.batch.Set(l.kind, id, items, l.updated)
			} else {
				l.batch.Delete(l.kind, id)
			}
		}
		w.lanes = append(w.lanes, l)
	}
	return w
}

// round is the most lists worth writing in one call: enough that the lanes seldom wait for each other.
func (w *writer) round() int { return 4 * laneSize * len(w.lanes) }

// write returns when Redis has all the lists, so a later call's lists are never overwritten by these.
func (w *writer) write(ctx context.Context, j job, ids []string) error {
	parts := max((len(ids)+laneSize-1)/laneSize, min(len(ids)/threadSize, cap(w.ranking)))
	switch parts {
	case 0:
		return nil
	case 1:
		return w.writePart(ctx, w.lanes[0], j, ids)
	}
	var group errgroup.Group
	var taken atomic.Int64
	for _, l := range w.lanes[:min(parts, len(w.lanes))] {
		group.Go(func() (err error) {
			for n := int(taken.Add(1)); n <= parts && err == nil; n = int(taken.Add(1)) {
				err = w.writePart(ctx, l, j, ids[(n-1)*len(ids)/parts:n*len(ids)/parts])
			}
			return err
		})
	}
	return group.Wait()
}

func (w *writer) writePart(ctx context.Context, l *lane, j job, ids []string) error {
	w.ranking <- struct{}{}
	l.kind, l.updated = j.kind, time.Now().UnixMilli()
	j.rank(ids, l.emit)
	<-w.ranking
	return l.batch.Flush(ctx)
}

// mix shuffles ids that were listed shard by shard. Ranking a user holds their
// shard's lock, so lanes that went through one shard together would take turns.
func mix(ids []string) []string {
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids
}

// findOrphans passes on the ids of a job's stored lists that the engine would not write.
func findOrphans(ctx context.Context, client *snapshot.Client, e *online.Engine, kind snapshot.Kind, found func(ids []string) error) error {
	tags := e.Tags()
	held := map[snapshot.Kind]func(string) bool{
		snapshot.Top:     e.HasUser,
		snapshot.Similar: func(id string) bool { _, known := e.Item(id); return known },
		snapshot.Popular: func(tag string) bool { _, known := slices.BinarySearch(tags, tag); return known },
	}[kind]
	return client.ScanLists(ctx, kind, func(ids []string) error {
		return found(slices.DeleteFunc(slices.Clone(ids), held))
	})
}

// All writes every list of an engine that holds all users, and deletes those
// that it has no user, item or tag for.
func All(ctx context.Context, client *snapshot.Client, e *online.Engine, opts Options) error {
	w, all := newWriter(client, e.Options().Threads), newJobs(e, opts.Size)
	for _, part := range []struct {
		job
		ids []string
	}{
		{all.popular, append(e.Tags(), "")},
		{all.users, mix(slices.Collect(e.Users()))},
		{all.similar, e.ItemIDs()},
	} {
		write := func(ids []string) error { return w.write(ctx, part.job, ids) }
		if err := write(part.ids); err != nil {
			return err
		}
		if err := findOrphans(ctx, client, e, part.kind, write); err != nil {
			return err
		}
	}
	return nil
}

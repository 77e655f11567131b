package publish

import (
	"context"
	"slices"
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

// laneSize is the number of lists in one round trip to Redis.
const laneSize = 256

// writer makes lists and writes them, on several threads when there are many.
type writer struct {
	lanes []*lane
}

type lane struct {
	batch   *snapshot.Batch
	kind    snapshot.Kind
	updated int64
	emit    online.Emit
}

func newWriter(client *snapshot.Client, threads int) *writer {
	w := new(writer)
	for range threads {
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

// write returns when Redis has all the lists, so a later call's lists are never overwritten by these.
func (w *writer) write(ctx context.Context, j job, ids []string) error {
	if len(ids) <= laneSize {
		return w.lanes[0].write(ctx, j, ids)
	}
	var group errgroup.Group
	for i, l := range w.lanes {
		group.Go(func() error { return l.write(ctx, j, ids[i*len(ids)/len(w.lanes):(i+1)*len(ids)/len(w.lanes)]) })
	}
	return group.Wait()
}

func (l *lane) write(ctx context.Context, j job, ids []string) error {
	for part := range slices.Chunk(ids, laneSize) {
		l.kind, l.updated = j.kind, time.Now().UnixMilli()
		j.rank(part, l.emit)
		if err := l.batch.Flush(ctx); err != nil {
			return err
		}
	}
	return nil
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
		{all.users, slices.Collect(e.Users())},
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

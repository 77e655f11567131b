package web

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/worker"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

const (
	rosterLife    = 500 * time.Millisecond
	rosterTimeout = time.Second
)

// directory is the server's link to Redis, which knows the other workers. It
// connects on first use, so a lone worker that is only asked questions has none.
type directory struct {
	options snapshot.Options

	connecting sync.Mutex
	namespace  *rebuild.Namespace

	reading sync.Mutex
	latest  atomic.Pointer[roster]
}

// roster says who holds which users.
type roster struct {
	read    time.Time
	routing checkpoint.Routing
	// workers have the latest report first.
	workers []worker.Stats
}

func (d *directory) open(ctx context.Context) (ns *rebuild.Namespace, err error) {
	d.connecting.Lock()
	defer d.connecting.Unlock()
	if d.namespace == nil {
		d.namespace, err = rebuild.Open(ctx, d.options)
	}
	return d.namespace, err
}

func (d *directory) close() {
	d.connecting.Lock()
	defer d.connecting.Unlock()
	if d.namespace != nil {
		_ = d.namespace.Close() // It only reads.
	}
}

// current returns a recent roster. While Redis is away that is the last one
// read, and only one request at a time waits for it.
func (d *directory) current(ctx context.Context) *roster {
	last := d.latest.Load()
	if last == nil {
		d.reading.Lock()
	} else if time.Since(last.read) < rosterLife || !d.reading.TryLock() {
		return last
	}
	defer d.reading.Unlock()
	if now := d.latest.Load(); now != last {
		return now
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rosterTimeout)
	defer cancel()
	next, err := d.read(ctx)
	if err != nil && last != nil {
		next = *last
	}
	next.read = time.Now()
	d.latest.Store(&next)
	return &next
}

func (d *directory) read(ctx context.Context) (r roster, err error) {
	ns, err := d.open(ctx)
	if err != nil {
		return r, err
	}
	generations, err := ns.Generations(ctx)
	if err != nil {
		return r, err
	}
	for _, g := range generations {
		if g.Live {
			r.routing = g.Routing
		}
	}
	reports, err := ns.Workers(ctx)
	for _, report := range reports {
		var stats worker.Stats
		if json.Unmarshal(report.Data, &stats) == nil {
			r.workers = append(r.workers, stats)
		}
	}
	slices.SortFunc(r.workers, func(a, b worker.Stats) int { return reports[b.ID].Time.Compare(reports[a.ID].Time) })
	return r, err
}

// owner returns another worker that holds a user and can be reached from here.
func (r *roster) owner(user, self string) (owner *worker.Stats, ok bool) {
	if r.routing.Homes == 0 {
		return nil, false
	}
	home := worker.Partitioner(r.routing, user)
	for i := range r.workers {
		if w := &r.workers[i]; w.ID != self && slices.Contains(w.Homes, home) {
			// Another machine's loopback address means something else here.
			return w, w.Address != "" && (w.Host == worker.Host() || !isLoopback(w.Address))
		}
	}
	return nil, false
}

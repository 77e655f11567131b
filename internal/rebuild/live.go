package rebuild

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/freshet/internal/publish"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// Namespace is the models that one Redis namespace holds, and their lists.
type Namespace struct {
	*checkpoint.Store
	Client *snapshot.Client
}

// Open connects to Redis.
func Open(ctx context.Context, opts snapshot.Options) (*Namespace, error) {
	client, err := snapshot.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &Namespace{checkpoint.New(client, time.Now), client}, nil
}

// Close releases the connections.
func (n *Namespace) Close() error { return n.Client.Close() }

// Keep stores a trained model beside the live one, and returns its generation.
func (n *Namespace) Keep(ctx context.Context, t *Trained, source string, resume Resume) (int, error) {
	engine := t.Engine
	return n.Save(ctx, checkpoint.Rebuild{
		Source: source, Settings: engine.Settings(), ResumeAt: resume.At,
		Routing: checkpoint.Routing{Homes: len(resume.Homes), Partitioner: "murmur2"}, Partitioner: worker.Partitioner,
		Progress: checkpoint.Progress{Homes: resume.Homes, Counts: engine.Counts(), Users: engine.UserCount(), Items: engine.ItemCount()},
	}, checkpoint.Of(engine).Cut)
}

// MakeLive promotes a generation, and returns as flags those of its settings that differ from the
// last live one's. Unless forced, it refuses one with under half the live users, which is what a
// rebuild from a topic with a short retention gives.
func (n *Namespace) MakeLive(ctx context.Context, id int, force bool) (changed []string, err error) {
	generations, err := n.Generations(ctx)
	if err != nil {
		return nil, err
	}
	live := slices.IndexFunc(generations, func(g checkpoint.Generation) bool { return g.Live })
	next := slices.IndexFunc(generations, func(g checkpoint.Generation) bool { return g.ID == id })
	if live >= 0 && next >= 0 {
		from, to := generations[live], generations[next]
		if 2*to.Users < from.Users && !force {
			return nil, fmt.Errorf("generation %d has %d users, under half of the live model's %d, so it is kept but not promoted; "+
				"if that is intended, run `freshet snapshot promote %d --force`", id, to.Users, from.Users, id)
		}
		for _, name := range slices.Sorted(maps.Keys(to.Settings)) {
			if to.Settings[name] != from.Settings[name] {
				changed = append(changed, "--"+name+"="+to.Settings[name])
			}
		}
	}
	return changed, n.Promote(ctx, id)
}

// Part loads some of a stored model into an engine.
type Part func(*checkpoint.View, context.Context, checkpoint.Loader) error

// The parts that hold every user, and none.
var (
	Everything Part = (*checkpoint.View).LoadAll
	OnlyItems  Part = (*checkpoint.View).LoadItems
)

// OneUser is the items and one user.
func OneUser(user string) Part {
	return func(v *checkpoint.View, ctx context.Context, engine checkpoint.Loader) error {
		return v.LoadUser(ctx, engine, user, worker.Partitioner)
	}
}

// Load returns an engine that holds a part of a generation. The stored model's settings replace those of opts.
func (n *Namespace) Load(ctx context.Context, id int, opts online.Options, part Part) (engine *online.Engine, err error) {
	const attempts = 5 // workers may replace a checkpoint while it is being read
	for range attempts {
		var view *checkpoint.View
		if view, err = n.View(ctx, id); err != nil {
			break
		}
		if opts, err = opts.WithSettings(view.Settings); err != nil {
			break
		}
		if engine, err = models.New(opts); err != nil {
			break
		}
		if err = part(view, ctx, engine); !errors.Is(err, checkpoint.ErrSuperseded) {
			break
		}
	}
	return engine, err
}

// reportsEvery is the longest that a running worker goes without a report.
const reportsEvery = 10 * time.Second

// Workers returns the reports of the workers that are running, by name.
func (n *Namespace) Workers(ctx context.Context) (map[string]checkpoint.Report, error) {
	reports, err := n.Reports(ctx)
	for name, report := range reports {
		if time.Since(report.Time) > reportsEvery {
			delete(reports, name)
		}
	}
	return reports, err
}

// Publish brings the lists in line with a generation that has just become the
// live one. It leaves that to the workers if any are running, and says whether it wrote them.
func (n *Namespace) Publish(ctx context.Context, lists publish.Options, live func() (*online.Engine, error)) (written bool, err error) {
	workers, err := n.Workers(ctx)
	if err != nil || len(workers) > 0 {
		return false, err
	}
	engine, err := live()
	if err != nil {
		return false, err
	}
	return true, publish.All(ctx, n.Client, engine, lists)
}

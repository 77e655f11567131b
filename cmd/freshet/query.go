package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/freshet/config"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// query is what the commands that ask a model share. They answer from Redis, or
// with --log from a model that they train.
type query struct {
	*app
	logs []string
	// count is the length of a list, or 0 for that of the stored ones.
	count int
	ns    *rebuild.Namespace // nil with --log
}

func (q *query) command(cmd *cobra.Command, run action) *cobra.Command {
	cmd.Flags().StringArrayVar(&q.logs, "log", nil, "learn this `LOG` and answer from it, with no servers")
	q.jsonFlag(cmd)
	return q.app.command(cmd, func(ctx context.Context, args []string) error {
		if q.count < 0 || q.count > config.MaxListSize {
			return fmt.Errorf("--count is %d; use 1 to %d", q.count, config.MaxListSize)
		}
		if len(q.logs) > 0 {
			return run(ctx, args)
		}
		return q.withRedis(func(ctx context.Context, ns *rebuild.Namespace, args []string) error {
			q.ns = ns
			if err := q.checkSettings(ctx); err != nil {
				return err
			}
			err := run(ctx, args)
			if errors.Is(err, online.ErrUnknownItem) || errors.Is(err, online.ErrNoRatings) {
				return fmt.Errorf("%w (as of the latest checkpoint, which is some seconds behind a running worker)", err)
			}
			return err
		})(ctx, args)
	}, config.Redis, config.Model, config.Passes, config.Events, config.Files)
}

func (q *query) countFlag(cmd *cobra.Command) {
	cmd.Flags().IntVarP(&q.count, "count", "n", 0, "list `N` items (default: as many as a stored list has)")
}

// checkSettings refuses flags that ask for another model than the stored one.
func (q *query) checkSettings(ctx context.Context) error {
	asked := q.Model.Settings()
	maps.DeleteFunc(asked, func(name, _ string) bool { return !q.Flags(config.Model).Changed(name) })
	if len(asked) == 0 {
		return nil
	}
	view, err := q.ns.View(ctx, checkpoint.Live)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if stored := view.Settings[name]; stored != asked[name] {
			return fmt.Errorf("the stored model has --%s=%s; ask a log with --log, or rebuild with `freshet replay --%[1]s=%[3]s`", name, stored, asked[name])
		}
	}
	return nil
}

// rankAsWorkers takes a running worker's ranking settings, where no flag gives
// them, so that an answer holds no item that the stored lists keep out.
func (q *query) rankAsWorkers(ctx context.Context) error {
	workers, err := runningWorkers(ctx, q.ns)
	if err != nil || len(workers) == 0 {
		return err
	}
	theirs, given := workers[0].Ranking, q.Flags(config.Model).Changed
	if !given("catalog-only") {
		q.Model.CatalogOnly = theirs.CatalogOnly
	}
	if !given("max-item-age") {
		q.Model.MaxItemAge = theirs.MaxItemAge
	}
	if !given("variety") {
		q.Model.Variety = theirs.Variety
	}
	return nil
}

// engine returns the model of --log, or a part of the live one.
func (q *query) engine(ctx context.Context, part rebuild.Part) (*online.Engine, error) {
	if q.ns != nil {
		if err := q.rankAsWorkers(ctx); err != nil {
			return nil, err
		}
		return q.ns.Load(ctx, checkpoint.Live, q.Model, part)
	}
	recipe, err := q.recipe(ctx)
	if err != nil {
		return nil, err
	}
	recipe.ItemsSuffice = true
	log, err := q.openLog(q.logs)
	if err != nil {
		return nil, err
	}
	trained, err := q.train(ctx, recipe, log)
	if err != nil {
		return nil, err
	}
	return trained.Engine, nil
}

// stored returns a list from Redis, if one is there that answers the question.
func (q *query) stored(read func(*snapshot.Reader) (snapshot.List, error)) (list snapshot.List, ok bool, err error) {
	// These flags ask for other lists than the workers write.
	if q.ns == nil || slices.ContainsFunc([]string{"list-size", "variety", "catalog-only", "max-item-age"}, q.Flags(config.Model).Changed) {
		return list, false, nil
	}
	list, err = read(q.ns.Client.Reader())
	if errors.Is(err, snapshot.ErrNoList) || err == nil && len(list.Items) < q.count {
		return list, false, nil
	}
	if q.count > 0 && err == nil {
		list.Items = list.Items[:q.count]
	}
	return list, err == nil, err
}

// listed is a list as the commands print it.
type listed struct {
	snapshot.List
	Fallback bool `json:"fallback"`
	// engine, if not nil, knows the titles.
	engine *online.Engine
}

func newListed(engine *online.Engine, items []online.Scored, fallback bool) listed {
	l := listed{Fallback: fallback, engine: engine}
	l.Items, l.Updated = make([]snapshot.Item, len(items)), time.Now().UnixMilli()
	for i, item := range items {
		l.Items[i] = snapshot.Item(item)
	}
	return l
}

func (l listed) describe(p page) {
	if l.Fallback {
		p.line("No history is known, so this is the fallback: what is popular.")
	}
	if len(l.Items) == 0 {
		p.line("No items.")
	}
	for i, item := range l.Items {
		title := ""
		if l.engine != nil {
			if info, _ := l.engine.Item(item.ID); info.Title != "" {
				title = "\t" + shown(info.Title)
			}
		}
		p.line("%2d\t%s\t%.4g%s", i+1, shown(item.ID), item.Score, title)
	}
}

package main

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/freshet/consumer/logfile"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/report"
	"example.com/freshet/online"
	"example.com/freshet/online/eval"
	"example.com/freshet/online/models"
)

// evaluator is either kind of evaluation.
type evaluator interface {
	Add(events []online.Event)
	Result() eval.Result
}

// contender is one row of the table.
type contender struct {
	engine *online.Engine
	evaluator
}

// compare evaluates the models side by side, reading each log once.
func (e *evaluate) compare(ctx context.Context, paths []string) ([]report.Evaluation, error) {
	recipe, err := e.recipe(ctx)
	if err != nil {
		return nil, err
	}
	log, err := e.openLog(paths)
	if err != nil {
		return nil, err
	}
	var contenders []contender
	if len(e.test) == 0 {
		recipe.Epochs = 1
		contenders, err = e.learn(ctx, "evaluating", recipe, log)
	} else {
		contenders, err = e.heldOut(ctx, recipe, log)
	}
	results := make([]report.Evaluation, len(contenders))
	for i, c := range contenders {
		results[i] = report.Evaluation{Model: c.engine.Options().Model, Result: c.Result()}
	}
	return results, err
}

// ranks reports whether a model's lists are scored on ratings too.
func (e *evaluate) ranks(model string) bool {
	opts := e.Model
	opts.Model = model
	return len(e.test) == 0 || e.rank || !models.NeedsRatings(opts)
}

// enter returns the models with empty engines, and then the reference if lists are compared.
func (e *evaluate) enter(recipe rebuild.Recipe) (contenders []contender, err error) {
	names := e.models
	if slices.ContainsFunc(names, e.ranks) && !slices.Contains(names, eval.Reference) {
		names = append(slices.Clip(names), eval.Reference)
	}
	for i, name := range names {
		var c contender
		if recipe.Options.Model = name; name != eval.Reference {
			c.engine, err = recipe.NewEngine()
		} else if c.engine, err = eval.NewPopularity(recipe.Options); err == nil {
			c.engine.Describe(recipe.Items)
		}
		if err != nil {
			return nil, err
		}
		opts := e.opts
		if i == 0 && e.rows != nil {
			opts.Observe = e.rows.Add
			if err := e.rows.Reset(); err != nil {
				return nil, err
			}
		}
		if len(e.test) == 0 {
			c.evaluator = eval.NewTestThenTrain(c.engine, opts)
		} else {
			held := eval.NewHeldOut(c.engine, opts)
			held.RatingsOnly, c.evaluator = !e.ranks(name), held
		}
		contenders = append(contenders, c)
	}
	return contenders, nil
}

// learn takes every model through the log, which without --test is the evaluation.
func (e *evaluate) learn(ctx context.Context, job string, recipe rebuild.Recipe, log *logfile.Log) (contenders []contender, err error) {
	start := func() (err error) {
		contenders, err = e.enter(recipe)
		return err
	}
	if err := start(); err != nil {
		return nil, err
	}
	stop := e.showProgress(job, log.Progress)
	summary, err := log.Read(ctx, func(events []online.Event) error {
		if len(e.test) > 0 {
			return e.each(contenders, func(c contender) { c.engine.Learn(events) })
		}
		return e.each(contenders, func(c contender) { c.Add(events) })
	}, start)
	stop()
	if err != nil {
		return nil, err
	}
	e.warn(summary.Warnings()...)
	for _, c := range contenders {
		// In a comparison, one model with nothing to learn does not spoil the others' rows.
		if err := rebuild.Check(c.engine, &summary); errors.Is(err, rebuild.ErrEmpty) || err != nil && len(e.models) == 1 {
			return nil, err
		} else if err != nil {
			e.warn(err.Error())
		}
	}
	return contenders, nil
}

func (e *evaluate) heldOut(ctx context.Context, recipe rebuild.Recipe, log *logfile.Log) ([]contender, error) {
	test, err := e.openUnsorted(e.test)
	if err != nil {
		return nil, err
	}
	contenders, err := e.learn(ctx, "training", recipe, log)
	if err != nil {
		return nil, err
	}
	stop := e.showProgress("refitting and testing", test.Progress)
	defer stop()
	for _, c := range contenders {
		if _, err := c.engine.Refit(ctx, recipe.Epochs); err != nil {
			return nil, err
		}
	}
	summary, err := test.Read(ctx, func(events []online.Event) error {
		return e.each(contenders, func(c contender) { c.Add(events) })
	}, nil)
	if err != nil {
		return nil, err
	}
	if summary.Interactions == 0 {
		return nil, errors.New("--test: the log has no clicks or ratings")
	}
	e.warn(summary.Warnings()...)
	return contenders, nil
}

// each runs f for every contender, on as many threads as are allowed.
func (e *evaluate) each(contenders []contender, f func(contender)) error {
	var group errgroup.Group
	group.SetLimit(e.Model.Threads)
	for _, c := range contenders {
		group.Go(func() error {
			f(c)
			return nil
		})
	}
	return group.Wait()
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/freshet/config"
	"example.com/freshet/internal/report"
	"example.com/freshet/online/eval"
	"example.com/freshet/online/models"
)

type evaluate struct {
	*app
	test              []string
	rank              bool
	plot, predictions string
	opts              eval.Options
	models            []string
	rows              *report.Predictions // nil without --predictions
}

func (a *app) evaluateCommand() *cobra.Command {
	e := &evaluate{app: a, opts: eval.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "evaluate LOG...",
		Short: "Measure models on a log, with no servers",
		Long: `Predict each event of a log and then learn it, in time order. With --test, train on LOG
as replay does and test on another log. All-time popularity is the reference row.`,
		Example: `  freshet evaluate events.csv
  freshet evaluate events.csv --model blend,trending,covisit --plot curves.png
  freshet evaluate train.csv --test test.csv --model svdpp --json`,
		Args: arguments(1, -1),
	}
	f := cmd.Flags()
	f.StringArrayVar(&e.test, "test", nil, "test on this `LOG`, of which training sees nothing")
	f.BoolVar(&e.rank, "rank", false, "with --test, score the lists of rating models too")
	f.IntVar(&e.opts.Sample, "sample", e.opts.Sample, "on a large log, score the lists of an even sample of at least `N` events; 0 scores all")
	f.StringVar(&e.plot, "plot", "", "draw the learning curves in this `FILE` (.png, .svg or .pdf)")
	f.StringVar(&e.predictions, "predictions", "", "write user,item,value,predicted,rank for each event scored to this CSV `FILE`")
	a.jsonFlag(cmd)
	return a.command(cmd, e.run, config.Model, config.Passes, config.Events, config.Files)
}

func (e *evaluate) check(logs []string) error {
	for name := range strings.SplitSeq(e.Model.Model, ",") {
		name = strings.TrimSpace(name)
		if _, err := models.Lookup(name); err != nil && name != eval.Reference {
			return err
		}
		if !slices.Contains(e.models, name) {
			e.models = append(e.models, name)
		}
	}
	switch {
	case e.predictions != "" && len(e.models) > 1:
		return errors.New("--predictions holds one model's predictions; name one with --model")
	case e.predictions == "-":
		return errors.New("--predictions needs a file, because standard output has the results")
	case len(e.test) == 0 && e.Flags(config.Passes).Changed("epochs") && e.Epochs > 1:
		return errors.New("--epochs needs --test: without it each event is predicted before it is learned, in one pass")
	case slices.Contains(logs, "-") && slices.Contains(e.test, "-"):
		return errors.New("standard input cannot be both the log and --test")
	}
	e.opts.ListSize = e.ListSize
	return e.opts.Validate()
}

func (e *evaluate) run(ctx context.Context, logs []string) error {
	if err := e.check(logs); err != nil {
		return err
	}
	// The files are opened first, so that a wrong path does not cost a run.
	var results []report.Evaluation
	var writes []func() error
	if e.plot != "" {
		format, err := report.PlotFormat(e.plot)
		if err != nil {
			return err
		}
		file, err := createFile(e.plot, 0o666, slices.Concat(logs, e.test)...)
		if err != nil {
			return err
		}
		defer file.discard()
		writes = append(writes, func() error {
			return file.fill(func(w io.Writer) error { return report.Plot(w, format, results) })
		})
	}
	if e.predictions != "" {
		file, err := createFile(e.predictions, 0o666, slices.Concat(logs, e.test)...)
		if err != nil {
			return err
		}
		defer file.discard()
		if e.rows, err = report.NewPredictions(); err != nil {
			return err
		}
		defer closeQuietly(e.rows)
		writes = append(writes, func() error {
			return file.fill(func(w io.Writer) error { return e.rows.Write(w, results[0].Result) })
		})
	}

	results, err := e.compare(ctx, logs)
	if err != nil {
		return err
	}
	errs := []error{e.printResults(results)}
	for _, write := range writes {
		errs = append(errs, write())
	}
	return errors.Join(errs...)
}

func (e *evaluate) printResults(results []report.Evaluation) error {
	return e.print(struct {
		report.Evaluation
		Models []report.Evaluation `json:"models"`
	}{results[0], results}, func(p page) {
		p.line("model\trmse\tmae\thit rate\tstale hit rate\tndcg\tcoverage")
		var ratings int64
		var scored int
		for _, r := range results {
			p.line("%s\t%s\t%s\t%s\t%s\t%s\t%s", r.Model, measure(r.RMSE), measure(r.MAE),
				measure(r.HitRate), measure(r.StaleHitRate), measure(r.NDCG), measure(r.Coverage))
			ratings, scored = max(ratings, r.Ratings), max(scored, r.Scored)
		}
		p.line("\n%s events: %s ratings predicted, the first %d of %s lists scored.",
			count(results[0].Events), count(ratings), eval.Depth, count(scored))
		if repeats := results[0].Repeats; repeats != nil {
			p.line("%.1f%% of users' events repeat an item.", *repeats*100)
		}
	})
}

func measure(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.4f", *value)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"example.com/freshet/config"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/online"
)

type replay struct {
	*app
	fromKafka, dryRun, force bool
	since, until, resumeAt   config.Time
}

// replayed is the summary of a replay.
type replayed struct {
	Model string `json:"model"`
	online.Counts
	Rejected int64   `json:"rejected"`
	Ignored  int64   `json:"ignored"`
	Users    int     `json:"users"`
	Items    int     `json:"items"`
	Epochs   int     `json:"epochs"`
	First    int64   `json:"first_time"`
	Last     int64   `json:"last_time"`
	Seconds  float64 `json:"seconds"`
	promotion
	ResumeAt int64         `json:"resume_at,omitempty"`
	Kafka    *rebuild.Seam `json:"kafka,omitempty"`
}

func (a *app) replayCommand() *cobra.Command {
	r := &replay{app: a}
	cmd := &cobra.Command{
		Use:   "replay {LOG... | --from-kafka}",
		Short: "Rebuild the model from history, and make it the live one",
		Long: `Learn files, folders, standard input (-) or Kafka in time order, store the model beside the live
one, and promote it in one step. Running workers take it up; without any, replay writes the lists.`,
		Example: `  freshet replay events.csv --items catalogue.csv
  freshet replay exports/ --dry-run
  freshet replay --from-kafka --since 30d --factors 64`,
	}
	f := cmd.Flags()
	f.BoolVar(&r.fromKafka, "from-kafka", false, "read what --topics hold now")
	f.Var(&r.since, "since", "with --from-kafka, leave out earlier events: a time, a date, or how long ago (30d)")
	f.Var(&r.until, "until", "with --from-kafka, leave events from this time on to the workers")
	f.Var(&r.resumeAt, "resume-at", "after files, workers learn Kafka's events from this time on (default: after the log's last)")
	f.BoolVar(&r.dryRun, "dry-run", false, "learn and report, with no Redis")
	f.BoolVar(&r.force, "force", false, "promote a model with under half the live one's users")
	a.jsonFlag(cmd)
	return a.command(cmd, r.run, config.Model, config.Passes, config.Events, config.Files, config.Redis, config.Kafka)
}

func (r *replay) check(paths []string) error {
	switch {
	case r.fromKafka == (len(paths) > 0):
		return errors.New("name a log, or use --from-kafka, and not both")
	case r.fromKafka && !r.resumeAt.IsZero():
		return errors.New("--resume-at is for files; after --from-kafka, workers go on where the replay ended")
	case !r.fromKafka && (!r.since.IsZero() || !r.until.IsZero()):
		return errors.New("--since and --until need --from-kafka")
	case !r.until.IsZero() && !r.since.Before(r.until.Time):
		return errors.New("--since must be before --until")
	}
	return nil
}

func (r *replay) run(ctx context.Context, paths []string) error {
	started := time.Now()
	if err := r.check(paths); err != nil {
		return err
	}
	recipe, err := r.recipe(ctx)
	if err != nil {
		return err
	}
	var source rebuild.Source
	if r.fromKafka {
		var client *kafka.Client
		if client, err = kafka.NewClient(r.Kafka); err != nil {
			return err
		}
		defer client.Close()
		source, err = rebuild.OpenTopics(ctx, client, r.Decoding, r.since.Time, r.until.Time)
	} else {
		source, err = r.openLog(paths)
	}
	if err != nil {
		return err
	}
	var ns *rebuild.Namespace
	if !r.dryRun {
		if ns, err = rebuild.Open(ctx, r.Redis); err != nil {
			return err
		}
		defer closeQuietly(ns)
		r.dateItems(recipe.Items)
		recipe.Prepare = func(engine *online.Engine) error { return ns.LoadCatalog(ctx, engine) }
	}

	trained, err := r.train(ctx, recipe, source)
	if err != nil {
		return err
	}
	result := summarize(trained)
	if !r.dryRun {
		if err = r.install(ctx, ns, trained, source, paths, &result); result.Generation == 0 {
			return err
		}
	}
	result.Seconds = time.Since(started).Seconds()
	return errors.Join(r.print(result, result.describe), err)
}

func summarize(t *rebuild.Trained) replayed {
	return replayed{
		Model: t.Engine.Options().Model, Counts: t.Engine.Counts(), Rejected: t.Log.Rejected, Ignored: t.Log.Ignored,
		Users: t.Engine.UserCount(), Items: t.Engine.ItemCount(), Epochs: 1 + t.Passes, First: t.Log.First, Last: t.Log.Last,
	}
}

// install stores the model, promotes it and notes in result how far that came.
func (r *replay) install(ctx context.Context, ns *rebuild.Namespace, t *rebuild.Trained, source rebuild.Source, paths []string, result *replayed) error {
	if result.Users == 0 && !r.force {
		return errors.New("the rebuilt model has no users, so the live one stays; see --field, or use --force for trends alone")
	}
	resume, err := t.AfterFiles(r.resumeAt.Time)
	if topics, ok := source.(*rebuild.Topics); ok {
		resume, err = topics.Resume()
		paths = []string{"--from-kafka", strings.Join(r.Kafka.Topics, ",")}
	}
	if err != nil {
		return err
	}
	if result.ResumeAt = resume.At; !r.fromKafka {
		result.Kafka = r.findSeam(ctx, resume.At)
	}
	if result.Generation, err = ns.Keep(ctx, t, "replay "+strings.Join(paths, " "), resume); err != nil {
		return err
	}
	return r.promote(ctx, ns, &result.promotion, r.force, func() (*online.Engine, error) {
		// The catalogue may have changed, and users been forgotten, while the log was learned.
		return t.Engine, ns.LoadCatalog(ctx, t.Engine)
	})
}

// findSeam returns nil when there is no Kafka, which a rebuild from files does not need.
func (r *replay) findSeam(ctx context.Context, at int64) *rebuild.Seam {
	if at == 0 {
		return nil
	}
	client, err := r.reachKafka(ctx, r.Kafka)
	if err != nil {
		r.log.Debug("Kafka was not compared with the log", zap.Error(err))
		return nil
	}
	defer client.Close()
	stop := r.showProgress("comparing Kafka with the log", unknownProgress)
	seam, err := rebuild.FindSeam(ctx, client, r.Decoding, at)
	stop()
	if err != nil {
		r.log.Warn("Kafka was not compared with the log", zap.Error(err))
		return nil
	}
	if seam.Missing > 0 {
		r.warn(fmt.Sprintf("up to %s records may be missing: Kafka has deleted them and holds nothing from before %s; replay a log that ends later",
			count(seam.Missing), moment(time.UnixMilli(at))))
	}
	return &seam
}

func (r replayed) describe(p page) {
	p.line("model\t%s, epochs: %d", r.Model, r.Epochs)
	p.line("events\t%s", describeCounts(r.Counts))
	if r.Rejected+r.Ignored > 0 {
		p.line("left out\t%s invalid, %s ignored", count(r.Rejected), count(r.Ignored))
	}
	p.line("users\t%s\nitems\t%s", count(r.Users), count(r.Items))
	if r.Last != 0 {
		p.line("times\t%s to %s", moment(time.UnixMilli(r.First)), moment(time.UnixMilli(r.Last)))
	}
	p.line("took\t%.2f s", r.Seconds)
	if r.Generation == 0 {
		p.line("stored\tnothing (--dry-run)")
		return
	}
	r.promotion.describe(p)
	switch {
	case r.Kafka != nil:
		p.line("kafka\tresumes at %s: %s earlier records skipped, %s to learn, %s missing at most",
			moment(time.UnixMilli(r.ResumeAt)), count(r.Kafka.Skipped), count(r.Kafka.Pending), count(r.Kafka.Missing))
	case r.ResumeAt != 0:
		p.line("kafka\tresumes at %s; earlier events will be skipped", moment(time.UnixMilli(r.ResumeAt)))
	case r.Last == 0:
		p.line("kafka\tresumes at the worker's --start, because the log has no times; --resume-at sets a time")
	}
}

func describeCounts(c online.Counts) string {
	var parts []string
	for _, part := range []struct {
		n    int64
		name string
	}{
		{c.Events - c.Ratings - c.Anonymous - c.ItemUpdates - c.Forgets, "clicks"}, {c.Ratings, "ratings"},
		{c.Anonymous, "anonymous"}, {c.ItemUpdates, "item events"}, {c.Forgets, "forgets"},
		{c.Duplicates, "more were duplicates"}, {c.Suppressed, "more were forgotten users'"}, {c.Invalid, "more were invalid"},
	} {
		if part.n > 0 {
			parts = append(parts, count(part.n)+" "+part.name)
		}
	}
	if len(parts) == 0 {
		return "0"
	}
	return count(c.Events) + " (" + strings.Join(parts, ", ") + ")"
}

// Package worker is the loop that joins Kafka, the engine and Redis.
//
// Kafka's consumer group assigns partitions (worker.go). The worker claims
// their homes and restores a share of the model (share.go). A session then runs
// until the next rebalance (session.go): records are fetched and learned
// (intake.go), lists are published (package publish), and the share is
// checkpointed together with its offsets (keeper.go).
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// Worker learns from Kafka and writes lists and checkpoints to Redis.
type Worker struct {
	config  Config // never changed: Stats reads it from any goroutine
	log     *zap.Logger
	id      string
	kafka   *kafka.Client
	redis   *snapshot.Client
	store   *checkpoint.Store
	monitor monitor

	// learning is config.Engine with the live model's settings. It is for the goroutine of Run alone.
	learning online.Options

	// share is the part of the model that this worker holds, or nil.
	share   atomic.Pointer[share]
	session atomic.Pointer[session]
}

// New checks the settings. It connects to nothing.
func New(config Config) (*Worker, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	w := &Worker{config: config, learning: config.Engine, log: config.Log, id: strings.ToLower(rand.Text()[:8])}
	w.monitor.start(config.Log)
	return w, nil
}

// Run works until the context ends, and then takes a last checkpoint. Servers
// that cannot be reached at the start are an error; later it waits for them.
func (w *Worker) Run(ctx context.Context) error {
	err := w.connect(ctx)
	defer w.disconnect()
	if err == nil {
		var reports sync.WaitGroup
		reporting, stop := context.WithCancel(ctx)
		reports.Go(func() { w.report(reporting) })
		err = w.followGroup(ctx)
		stop()
		reports.Wait()
	}
	w.monitor.enter(Stopped)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func (w *Worker) connect(ctx context.Context) (err error) {
	if w.redis, err = snapshot.Open(ctx, w.config.Redis); err != nil {
		return err
	}
	w.store = checkpoint.New(w.redis, time.Now)
	if w.kafka, err = kafka.NewClient(w.config.Kafka); err != nil {
		return err
	}
	if _, err = w.kafka.Topics(ctx); err != nil {
		return err
	}
	stored, err := w.stored(ctx)
	if err != nil || stored.Sequence == 0 {
		return err
	}
	return checkSettings(stored.Settings, w.learning.Settings())
}

func (w *Worker) disconnect() {
	w.dropShare()
	if w.kafka != nil {
		w.kafka.Close()
	}
	if w.redis != nil {
		_ = w.redis.Close() // Nothing is in flight.
	}
}

// stored describes the live checkpoint; with none, its Sequence is 0.
func (w *Worker) stored(ctx context.Context) (*checkpoint.View, error) {
	view, err := w.store.View(ctx, checkpoint.Live)
	if errors.Is(err, checkpoint.ErrNoCheckpoint) {
		return new(checkpoint.View), nil
	}
	return view, err
}

// checkSettings refuses to go on from a model that was learned with other settings.
func checkSettings(stored, wanted map[string]string) error {
	var was, is []string
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if stored[name] != wanted[name] {
			was, is = append(was, "--"+name+"="+stored[name]), append(is, "--"+name+"="+wanted[name])
		}
	}
	if len(was) == 0 {
		return nil
	}
	old, asked := strings.Join(was, " "), strings.Join(is, " ")
	return fmt.Errorf("the stored model was learned with %s, not %s: run with %s, or first rebuild it with "+
		"`freshet replay --from-kafka %s` (or `freshet replay LOG %s`)", old, asked, old, asked, asked)
}

func (w *Worker) solo() bool {
	info, _ := models.Lookup(w.learning.Model) // New or open has looked it up.
	return info.Solo
}

// errRejoin says that the live model is now one that can be split where the
// last could not, or the other way round.
var errRejoin = errors.New("the model needs another kind of assignment")

// followGroup serves one generation of the consumer group after another.
func (w *Worker) followGroup(ctx context.Context) error {
	for {
		group := w.kafka.NewGroup(kafka.GroupOptions{Name: w.config.Redis.Namespace, Exclusive: w.solo()})
		var err error
		for err == nil {
			err = w.nextGeneration(ctx, group)
		}
		group.Close()
		if !errors.Is(err, errRejoin) {
			return err
		}
	}
}

func (w *Worker) nextGeneration(ctx context.Context, group *kafka.Group) error {
	w.monitor.enter(Joining)
	gen, err := group.Next(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if kafka.Temporary(err) || errors.Is(err, kafka.ErrNoTopic) {
		w.monitor.note(kafkaHealth, err)
		return nil
	}
	if err != nil {
		return err
	}
	defer gen.Release()
	w.monitor.note(kafkaHealth, nil)
	assigned, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(gen.Context(), cancel)()
	if len(gen.Partitions) == 0 {
		w.standBy(assigned)
		return nil
	}
	return w.serve(ctx, assigned, gen)
}

func (w *Worker) standBy(ctx context.Context) {
	w.dropShare()
	w.monitor.enter(Standby)
	why := "there are more workers than partitions"
	if w.solo() {
		why = "model " + w.learning.Model + " cannot be split, so one worker runs it"
	}
	w.log.Info("standing by: " + why)
	<-ctx.Done()
}

// serve runs sessions for as long as the partitions are assigned, loading the
// share again whenever the one in memory is of no more use.
func (w *Worker) serve(ctx, assigned context.Context, gen *kafka.Generation) error {
	mayReroute := true
	for retry := newBackoff(); assigned.Err() == nil; {
		sh, err := w.shareFor(assigned, gen)
		if err == nil {
			s := newSession(w, sh, gen, mayReroute)
			var ends []kafka.Position
			if ends, err = s.open(assigned); err == nil {
				retry.reset()
				w.monitor.note(loadHealth, nil)
				err = s.run(ctx, assigned, ends)
			}
		}
		switch {
		case err == nil || assigned.Err() != nil && errors.Is(err, assigned.Err()):
		case errors.Is(err, errMisrouted):
			mayReroute = false
			w.dropShare()
		case errors.Is(err, checkpoint.ErrSuperseded):
			w.log.Warn("loading the model again", zap.Error(err))
			w.dropShare()
		case errors.Is(err, checkpoint.ErrFenced):
			w.log.Warn("discarding what was not committed", zap.Error(err))
			w.dropShare()
			w.monitor.enter(Joining)
			// If the partitions are no longer this worker's, a heartbeat will have said so by then.
			sleep(assigned, w.config.Kafka.SessionTimeout/2)
		case passing(err):
			w.monitor.note(loadHealth, err)
			retry.wait(assigned)
		default:
			return err
		}
	}
	return ctx.Err()
}

func (w *Worker) dropShare() {
	if sh := w.share.Swap(nil); sh != nil {
		sh.close()
	}
}

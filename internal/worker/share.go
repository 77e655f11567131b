package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/heap"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot/checkpoint"
)

// share is the part of the model that one worker holds: the users of some
// homes, all items, and how far it has read. Home h goes with partition h of
// every topic. A share outlasts a rebalance that leaves it the same partitions.
type share struct {
	engine  *online.Engine
	monitor *monitor
	routing checkpoint.Routing
	topics  []kafka.Topic
	homes   []int
	owned   []bool // by home
	// routingKey and stint mark the records that it forwards.
	routingKey uint64
	stint      int64
	// served says that a session has run, and so has published lists.
	served bool

	// writing guards the writer. It is taken before mu.
	writing sync.Mutex
	writer  *checkpoint.Writer
	// itemBytes is the size of the latest commit's item chunks.
	itemBytes int64

	// mu keeps the engine and the ledger at the same record.
	mu          sync.Mutex
	ledger      *ledger
	forwarder   *kafka.Producer // nil for a lone worker
	deadLetters *kafka.Producer // nil without a topic for them
}

func (s *share) lone() bool   { return len(s.homes) == s.routing.Homes }
func (s *share) leader() bool { return s.owned[0] }

func (s *share) home(user string) int { return Partitioner(s.routing, user) }

func (s *share) owns(user string) bool { return s.lone() || s.owned[s.home(user)] }

func (s *share) producers() []*kafka.Producer {
	return slices.DeleteFunc([]*kafka.Producer{s.forwarder, s.deadLetters}, func(p *kafka.Producer) bool { return p == nil })
}

func (s *share) close() {
	for _, p := range s.producers() {
		p.Close()
	}
}

// shareFor returns the share for a generation's partitions, loading it unless it is in memory.
func (w *Worker) shareFor(ctx context.Context, gen *kafka.Generation) (*share, error) {
	if sh := w.share.Load(); sh != nil && slices.Equal(sh.homes, gen.Partitions) && slices.Equal(sh.topics, gen.Topics) {
		return sh, nil
	}
	w.dropShare()
	w.monitor.enter(Loading)
	heap.Free() // The next share takes the room of the last, instead of doubling it.
	start := time.Now()
	routing, err := w.agreeRouting(ctx, gen)
	if err != nil {
		return nil, err
	}
	sh, err := w.open(ctx, routing, gen.Partitions, gen)
	if err != nil {
		return nil, err
	}
	w.log.Info("model loaded", zap.String("model", sh.engine.Options().Model), zap.Ints("partitions", sh.homes),
		zap.Int("users", sh.engine.UserCount()), zap.Int64("events", sh.engine.Counts().Events),
		zap.Duration("took", time.Since(start).Round(time.Millisecond)))
	w.share.Store(sh)
	return sh, nil
}

// open claims homes and restores them. What other workers had forwarded to them is learned before it returns.
func (w *Worker) open(ctx context.Context, routing checkpoint.Routing, homes []int, gen *kafka.Generation) (*share, error) {
	writer, err := w.store.Claim(ctx, checkpoint.Claim{
		Homes: homes, Routing: routing, Partitioner: Partitioner, Settings: w.learning.Settings(),
	})
	if err != nil {
		return nil, err
	}
	if warning := writer.Warning(); warning != "" {
		w.monitor.warn(warning)
	}
	generation := writer.Generation()
	sh := &share{
		writer: writer, monitor: &w.monitor, routing: routing, topics: gen.Topics, homes: homes,
		owned: make([]bool, routing.Homes), routingKey: routingKey(routing),
	}
	for _, home := range homes {
		sh.owned[home] = true
	}
	if sh.engine, err = w.newEngine(generation.Settings); err != nil {
		return nil, err
	}
	loaded := heap.Loading()
	stored, err := writer.Restore(ctx, sh.engine)
	loaded()
	if damage, ok := errors.AsType[*checkpoint.DamageError](err); ok && damage.FellBackTo != 0 {
		w.monitor.warn(damage.Error())
	}
	if err != nil {
		return nil, err
	}
	sh.engine.Describe(w.config.Catalog)
	if sh.ledger, err = readLedger(stored, gen.Topics, w.forwardedTopic()); err == nil {
		err = w.prepare(ctx, sh, gen.Committed)
	}
	if err != nil {
		sh.close()
		return nil, err
	}
	return sh, nil
}

// prepare makes a restored share ready to read its partitions.
func (w *Worker) prepare(ctx context.Context, sh *share, read []kafka.Position) error {
	if err := w.openDeadLetters(ctx, sh); err != nil {
		return err
	}
	started, err := w.startSources(ctx, sh, read)
	if err != nil {
		return err
	}
	drained, err := w.openForwarding(ctx, sh)
	if err != nil || sh.lone() && !started && !drained {
		return err
	}
	if !sh.lone() {
		sh.stint = sh.ledger.beginStint()
	}
	// Starting points, drained records and the stint are stored before anything depends on them.
	return w.persistLoading(ctx, func() error {
		_, err := sh.commit(ctx, sh.writer.CommitChanges)
		return err
	})
}

// persistLoading is persist, with the worker saying why it waits.
func (w *Worker) persistLoading(ctx context.Context, try func() error) error {
	return persist(ctx, func() error {
		err := try()
		if passing(err) {
			w.monitor.note(loadHealth, err)
		}
		return err
	})
}

// newEngine follows the stored settings, which a promoted rebuild may have changed.
func (w *Worker) newEngine(settings map[string]string) (*online.Engine, error) {
	opts, err := w.learning.WithSettings(settings)
	if err != nil {
		return nil, err
	}
	engine, err := models.New(opts)
	if err != nil {
		return nil, err
	}
	wasSolo := w.solo()
	if opts != w.learning {
		w.log.Warn("taking the settings of the promoted model; use them at the next start", zap.Any("settings", settings))
		w.learning = opts
	}
	if w.solo() != wasSolo {
		return nil, errRejoin
	}
	engine.Follow(w.config.Lists.Size)
	return engine, nil
}

// ScratchEngine is a [checkpoint.NewEngine], for rewriting a stored model.
func ScratchEngine(settings map[string]string) (checkpoint.Engine, error) {
	opts, err := online.DefaultOptions().WithSettings(settings)
	if err != nil {
		return checkpoint.Engine{}, err
	}
	engine, err := models.New(opts)
	return checkpoint.Of(engine), err
}

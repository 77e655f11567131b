package worker

import (
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/consumer"
	"example.com/freshet/snapshot/checkpoint"
)

// State is what a worker is doing.
type State string

// The states, in the order that a worker goes through them.
const (
	Starting State = "starting"
	Joining  State = "joining"
	Loading  State = "loading"
	Running  State = "running"
	Standby  State = "standby"
	Stopped  State = "stopped"
)

// The things that can keep a worker from being ready.
const (
	kafkaHealth = iota
	loadHealth
	storeHealth
	streamHealth
	healths
)

const (
	keptWarnings = 20
	// A failure or a kind of rejection is logged at most this often.
	logEvery = 30 * time.Second
	// Waiting for another worker is routine, and a failure only when it lasts longer than this.
	routineWait = 3 * time.Second
)

// monitor gathers what a worker says about itself, and logs what is news.
type monitor struct {
	log     *zap.Logger
	started time.Time

	mu          sync.Mutex
	state       State
	failures    [healths]failure
	warnings    []string
	diagnoses   map[string]string
	tally       consumer.Tally
	logged      map[consumer.Reason]time.Time
	checkpoints Checkpoints
	memory      memoryTrend
}

type failure struct {
	err    error
	since  time.Time
	logged time.Time
}

func (m *monitor) start(log *zap.Logger) {
	m.log, m.started, m.state = log, time.Now(), Starting
	m.diagnoses, m.logged = map[string]string{}, map[consumer.Reason]time.Time{}
}

func (m *monitor) enter(state State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state = state; state != Running {
		m.failures[storeHealth], m.failures[streamHealth] = failure{}, failure{}
	}
	if state == Standby {
		m.failures[loadHealth] = failure{}
	}
}

// note records how the latest try at something went.
func (m *monitor) note(health int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := &m.failures[health]
	if err == nil {
		if f.err != nil {
			m.log.Info("recovered")
		}
		*f = failure{}
		return
	}
	if f.since.IsZero() {
		f.since = time.Now()
	}
	if f.err == nil && errors.Is(err, checkpoint.ErrBehind) && time.Since(f.since) < routineWait {
		return
	}
	if f.err = err; time.Since(f.logged) > logEvery {
		m.log.Warn("not ready; trying again", zap.Error(err))
		f.logged = time.Now()
	}
}

// warn says out loud that something was lost, and keeps saying so in Stats.
func (m *monitor) warn(warning string) {
	m.log.Warn(warning)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.warnings = append(m.warnings, time.Now().UTC().Format(time.RFC3339)+" "+warning)
	m.warnings = slices.Delete(m.warnings, 0, max(len(m.warnings)-keptWarnings, 0))
}

// diagnose says what is wrong with a topic or the model; "" says that nothing is.
func (m *monitor) diagnose(subject, diagnosis string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if diagnosis == "" {
		delete(m.diagnoses, subject)
		return
	}
	if m.diagnoses[subject] == "" {
		m.log.Warn(subject + ": " + diagnosis)
	}
	m.diagnoses[subject] = diagnosis
}

func (m *monitor) count(accepted *consumer.Tally) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tally.Merge(accepted)
}

// reject counts a rejection. The log gets no excerpt, since a log cannot forget a user.
func (m *monitor) reject(r *consumer.Rejection, at consumer.Place) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tally.Reject(r, at)
	m.tally.Latest = m.tally.Latest[:0]
	if !r.Ignored() && time.Since(m.logged[r.Reason]) > logEvery {
		m.logged[r.Reason] = time.Now()
		m.log.Warn("record rejected", zap.Stringer("at", at), zap.String("why", r.Message),
			zap.Int64("so far", m.tally.Reasons[r.Reason]))
	}
}

// pausedSince counts time for which a checkpoint has held up learning.
func (m *monitor) pausedSince(start time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.checkpoints.PausedSeconds += time.Since(start).Seconds()
}

func (m *monitor) committed(result checkpoint.Result, g checkpoint.Generation, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := &m.checkpoints
	c.Generation, c.Events, c.Bytes = g.ID, g.Counts.Events, g.UserBytes+g.ItemBytes+g.CatalogBytes
	c.Current = time.Now()
	if result.Sequence != 0 {
		c.Commits++
		c.Seconds = took.Seconds()
		c.UserBytesWritten += result.UserBytes
		c.ItemBytesWritten += result.ItemBytes + result.CatalogBytes
	}
}

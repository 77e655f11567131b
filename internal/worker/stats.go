package worker

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/internal/publish"
	"example.com/freshet/online"
)

// Stats is what a worker says about itself. It holds no secret and no user's id.
type Stats struct {
	ID      string    `json:"id"`
	Host    string    `json:"host,omitempty"`
	Address string    `json:"address,omitempty"`
	Started time.Time `json:"started"`
	State   State     `json:"state"`
	// Ready says that the worker is learning and writing, or standing by. If not, Problem may say why.
	Ready   bool   `json:"ready"`
	Problem string `json:"problem,omitempty"`
	// Warnings are about lost data and about sources that are wrong as a whole.
	Warnings []string `json:"warnings,omitempty"`

	Model   string  `json:"model,omitempty"`
	Ranking Ranking `json:"ranking"`
	// Homes are the partition numbers whose users it holds.
	Homes []int `json:"homes"`
	Lag   int64 `json:"lag"`
	Users int   `json:"users"`
	Items int   `json:"items"`
	// Counts are those of all workers, as far as this one has heard.
	Counts online.Counts `json:"counts"`
	// Records are those that this process has taken, without the rejections themselves.
	Records     consumer.Tally `json:"records"`
	Lists       publish.Stats  `json:"lists"`
	Checkpoints Checkpoints    `json:"checkpoints"`
	// Quality starts again when the model is loaded.
	Quality online.Quality `json:"quality"`

	// MemoryBytes is the live heap, and MemoryGrowth its change in bytes an hour, over the last hour.
	MemoryBytes  int64 `json:"memory_bytes"`
	MemoryGrowth int64 `json:"memory_growth"`
}

// Ranking has the settings that shape a worker's lists and are no part of the stored model.
type Ranking struct {
	CatalogOnly bool          `json:"catalog_only"`
	MaxItemAge  time.Duration `json:"max_item_age_ns"`
	Variety     float64       `json:"variety"`
}

// Checkpoints describes a worker's commits.
type Checkpoints struct {
	Generation int `json:"generation"`
	// Current is when the checkpoint was last known to hold all that was learned.
	Current time.Time `json:"current,omitzero"`
	Events  int64     `json:"events"`
	// Bytes is the size of the whole checkpoint.
	Bytes   int64 `json:"bytes"`
	Commits int64 `json:"commits"`
	// Seconds is how long the latest commit took, and PausedSeconds how long all of them held up learning.
	Seconds          float64 `json:"seconds"`
	PausedSeconds    float64 `json:"paused_seconds"`
	UserBytesWritten int64   `json:"user_bytes_written"`
	ItemBytesWritten int64   `json:"item_bytes_written"`
}

// Host names this machine, so that workers can tell whose loopback address is theirs too.
var Host = sync.OnceValue(func() string {
	name, _ := os.Hostname() // Without a name, all machines look like one.
	return name
})

// Stats may be called from any goroutine.
func (w *Worker) Stats() Stats {
	s := Stats{ID: w.id, Host: Host(), Address: w.config.Address}
	s.Ranking = Ranking{w.config.Engine.CatalogOnly, w.config.Engine.MaxItemAge, w.config.Engine.Variety}
	var problems []error
	if sh := w.share.Load(); sh != nil {
		e := sh.engine
		s.Model, s.Homes, s.Counts, s.Quality = e.Options().Model, sh.homes, e.Counts(), e.Quality()
		s.Users, s.Items = e.UserCount(), e.ItemCount()
	}
	reading := false
	if session := w.session.Load(); session != nil {
		s.Lists = session.publisher.Stats()
		problems = append(problems, s.Lists.Err)
		if stream := session.stream.Load(); stream != nil {
			status := stream.Status()
			s.Lag, reading, problems = status.Lag, status.Ready, append(problems, status.Err)
		}
	}

	m := &w.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	s.Started, s.State, s.Records, s.Checkpoints = m.started, m.state, *m.tally.Clone(), m.checkpoints
	s.MemoryBytes, s.MemoryGrowth = m.memory.measure(time.Now())
	s.Warnings = slices.Clone(m.warnings)
	for _, subject := range slices.Sorted(maps.Keys(m.diagnoses)) {
		s.Warnings = append(s.Warnings, subject+": "+m.diagnoses[subject])
	}
	for _, f := range m.failures {
		problems = append(problems, f.err)
	}
	if i := slices.IndexFunc(problems, func(err error) bool { return err != nil }); i >= 0 {
		s.Problem = problems[i].Error()
	}
	s.Ready = s.Problem == "" && (s.State == Standby || s.State == Running && reading)
	return s
}

// Engine returns the model in memory, for reading, and a test of whether it is
// the one that holds a user. The engine is nil while the worker has none.
func (w *Worker) Engine() (engine *online.Engine, owns func(user string) bool) {
	if sh := w.share.Load(); sh != nil {
		return sh.engine, sh.owns
	}
	return nil, nil
}

// Rejections returns the latest rejected records of this worker's partitions.
func (w *Worker) Rejections() []consumer.Rejection {
	var all consumer.Tally
	if sh := w.share.Load(); sh != nil {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		for _, home := range sh.homes {
			all.Merge(&sh.ledger.homes[home].tally)
		}
	}
	return all.Latest
}

const reportEvery = 2 * time.Second

// report keeps the worker's Stats in Redis, for `status` and for the other workers.
func (w *Worker) report(ctx context.Context) {
	// Reports start quickly, so that a worker does not seem to be joining long after it has.
	for pause := reportEvery / 8; ctx.Err() == nil; pause = min(pause*3/2, reportEvery) {
		if data, err := json.Marshal(w.Stats()); err == nil {
			_ = w.store.Report(ctx, w.id, data) // The keeper reports a Redis that fails.
		}
		sleep(ctx, pause)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = w.store.Report(ctx, w.id, nil) // It expires anyway.
}

// memoryTrend keeps a sample a minute of the last hour's memory.
type memoryTrend struct{ samples []memorySample }

type memorySample struct {
	at    time.Time
	bytes int64
}

func (t *memoryTrend) measure(now time.Time) (bytes, growthPerHour int64) {
	// All objects stand in for the live ones until there has been a collection.
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	if bytes = int64(heap[0].Value.Uint64()); bytes == 0 {
		bytes = int64(heap[1].Value.Uint64())
	}
	if n := len(t.samples); n == 0 || now.Sub(t.samples[n-1].at) >= time.Minute {
		t.samples = append(t.samples[max(n-60, 0):], memorySample{now, bytes})
	}
	// The first sample is from before the model was loaded.
	if len(t.samples) > 2 {
		oldest := t.samples[1]
		growthPerHour = int64(float64(bytes-oldest.bytes) / now.Sub(oldest.at).Hours())
	}
	return bytes, growthPerHour
}

//go:build linux

package faults_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/internal/worker"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// setup says where a test runs. Servers that are left out are the shared ones.
type setup struct {
	partitions int
	unkeyed    bool
	brokers    []string
	redis      string
	cluster    bool // makes a Redis that is left out a cluster
	topic      map[string]string
}

func (s setup) startRedis(t testing.TB) (url string) {
	if s.cluster {
		return testrig.PrivateCluster(t).URL()
	}
	return testrig.PrivateRedis(t).URL()
}

// rig is a namespace, its topic, the processes that work on it and the truth about what was sent.
type rig struct {
	*testing.T
	setup
	name string // of the topic
	// settings are given to every command, by flag name.
	settings map[string]string
	patience time.Duration
	// moments draws the times of faults, apart from the events so that those do not depend on timing.
	moments *rand.Rand
	source  *generator
	truth   *truth

	admin    *kafka.Client
	producer *kgo.Client
	client   *snapshot.Client
	store    *checkpoint.Store

	// processes are all that were started, and workers those that should be running.
	processes, workers []*process
}

func needServers(t *testing.T) {
	t.Helper()
	if !testrig.RealKafka() || testing.Short() {
		t.Skip(`needs Apache Kafka and redis-server: eval "$(.ci/servers start)", and leave out -short`)
	}
	if _, err := binary(); err != nil {
		t.Fatal(err)
	}
}

// begin starts a test that runs beside the others.
func begin(t *testing.T) {
	t.Helper()
	needServers(t)
	t.Parallel()
}

func newRig(t *testing.T, s setup) *rig {
	if s.brokers == nil {
		s.brokers = testrig.Kafka(t)
	}
	if s.redis == "" {
		s.redis = s.startRedis(t)
	}
	stream := uint64(crc32.ChecksumIEEE([]byte(t.Name())))
	r := &rig{
		T: t, setup: s, name: testrig.Name(t), patience: time.Minute, truth: newTruth(),
		moments: rand.New(rand.NewPCG(seed(), stream+1)), source: newGenerator(seed(), stream),
	}
	r.settings = map[string]string{
		"brokers": strings.Join(s.brokers, ","), "topics": r.name,
		"threads": "1", "checkpoint-every": "200ms", "session-timeout": "2s",
	}
	options := kafka.DefaultOptions()
	options.Brokers, options.Topics = s.brokers, []string{r.name}
	r.admin = must(kafka.NewClient(options))
	t.Cleanup(r.admin.Close)
	r.createTopic()
	r.useNamespace(r.name)
	return r
}

func (r *rig) useNamespace(name string) {
	r.settings["redis"], r.settings["namespace"] = r.redis, name
	r.client = must(snapshot.Open(r.Context(), snapshot.Options{URL: r.redis, Namespace: name}))
	r.store = checkpoint.New(r.client, time.Now)
	r.Cleanup(r.end)
}

// fork returns a rig on the same topic, with a Redis of its own and no processes.
func (r *rig) fork() *rig {
	other := *r
	other.settings, other.processes, other.workers = maps.Clone(r.settings), nil, nil
	other.redis = r.startRedis(r)
	other.useNamespace(testrig.Name(r))
	return &other
}

func (r *rig) end() {
	for _, p := range r.processes {
		p.signal(syscall.SIGKILL)
		<-p.done
	}
	_ = r.client.Close()
	if r.Failed() {
		const shownProcesses, shownBytes = 8, 6000
		r.Logf("FRESHET_FAULTS_SEED=%d", seed())
		for _, p := range r.processes[max(len(r.processes)-shownProcesses, 0):] {
			log := p.log.String()
			r.Logf("%v:\n%s", p.cmd.Args[1:], log[max(len(log)-shownBytes, 0):])
		}
	}
}

func (r *rig) createTopic() {
	r.eventually(func() error {
		_, err := r.admin.CreateTopic(r.Context(), r.name, r.partitions, r.topic)
		return err
	})
	r.producer = r.newProducer()
}

// eventually waits until test finds nothing wrong. No worker may end meanwhile.
func (r *rig) eventually(test func() error) {
	r.Helper()
	for deadline := time.Now().Add(r.patience); ; {
		started := time.Now()
		err := test()
		switch {
		case err == nil:
			return
		case slices.ContainsFunc(r.workers, func(p *process) bool { return !p.alive() }):
			r.Fatalf("a worker ended by itself; %v", err)
		case started.After(deadline):
			r.Fatal(err)
		}
		time.Sleep(30*time.Millisecond + time.Since(started))
	}
}

// pause waits for a random time up to a limit.
func (r *rig) pause(limit time.Duration) { time.Sleep(time.Duration(r.moments.Int64N(int64(limit)))) }

// reports waits until the workers are ready and each has some of the partitions.
func (r *rig) reports() (all []worker.Stats) {
	r.Helper()
	r.eventually(func() error {
		all = nil
		var homes []int
		for _, p := range r.workers {
			s, err := p.tryStats()
			if err != nil {
				return err
			}
			if !s.Ready || len(s.Homes) == 0 {
				return fmt.Errorf("not ready: %+v", s)
			}
			all, homes = append(all, s), append(homes, s.Homes...)
		}
		if slices.Sort(homes); len(homes) != r.partitions || len(slices.Compact(slices.Clone(homes))) != len(homes) {
			return fmt.Errorf("the workers have homes %v, want each of %d once", homes, r.partitions)
		}
		return nil
	})
	return all
}

// grow starts workers until there are n, and waits until they have shared out the partitions.
func (r *rig) grow(n int) []*process {
	r.Helper()
	for len(r.workers) < n {
		r.start()
	}
	r.reports()
	return slices.Clone(r.workers)
}

// status is the part of `freshet status --json` that tests read.
type status struct {
	Checkpoint struct{ Events, Rejected, Ignored int64 }
	Lag        *int64
	Warnings   []string
}

func (r *rig) status() (s status) {
	r.Helper()
	check(json.Unmarshal([]byte(r.run("status", "--json")), &s))
	return s
}

// keys returns the names of the namespace's keys with a prefix.
func (r *rig) keys(prefix string) (keys []string) {
	check(r.client.Scan(r.Context(), prefix, func(rests []string) error {
		for _, rest := range rests {
			keys = append(keys, r.client.Key(prefix+rest))
		}
		return nil
	}))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// dump returns all that the namespace holds, by key.
func (r *rig) dump() map[string]string {
	all, redis := map[string]string{}, r.client.Redis()
	for _, key := range r.keys("") {
		if redis.Type(r.Context(), key).Val() == "hash" {
			all[key] = fmt.Sprint(redis.HGetAll(r.Context(), key).Val())
		} else {
			all[key] = redis.Get(r.Context(), key).Val()
		}
	}
	return all
}

//go:build linux

package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

// expire deletes the first partition's records before an offset, as retention does.
func (r *rig) expire(before int64) {
	check(r.admin.DeleteBefore(r.Context(), kafka.Position{Topic: r.name, Offset: before}))
}

func (r *rig) deleteTopic(name string) {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
	must(request.RequestWith(r.Context(), r.producer))
	r.eventually(func() error {
		if _, err := r.admin.Topic(r.Context(), name); !errors.Is(err, kafka.ErrNoTopic) {
			return errors.Join(errors.New("the topic is still there"), err)
		}
		return nil
	})
}

func TestRecordsLostToRetention(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 1})
	r.sendSome(1000)
	w := r.start()
	r.exact()
	w.stop()
	r.produce(r.producer, r.records(r.source.next(250))...)
	r.expire(1250)
	r.sendSome(500)
	r.start().refuses("250 records are gone", "--accept-gaps")
	w = r.start("--accept-gaps")
	w.says("250 records are gone")
	r.exact()
	w.stop()
	r.start()
	r.exact()
}

func TestTopicIsMadeAgain(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		r := newRig(t, s)
		running := r.grow(workers)
		r.sendSome(600)
		r.exact()
		r.deleteTopic(r.name)
		running[0].notReady(r.name)
		r.workers = nil
		r.createTopic()
		// More than before, so that the old offsets are in range.
		r.sendSome(900)
		for _, w := range running {
			w.refuses("deleted and made again", "--accept-gaps")
		}
		r.settings["accept-gaps"] = "true"
		r.grow(workers)
		r.exact()
	})
}

func TestTransactionsCodecsAndTombstones(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 3})
	r.start()
	codecs := []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	for i, codec := range codecs {
		r.producer = r.newProducer(kgo.ProducerBatchCompression(codec), kgo.TransactionalID(r.name+strconv.Itoa(i)))
		check(r.producer.BeginTransaction())
		r.sendSome(500)
		r.produce(r.producer, &kgo.Record{Key: []byte("user-1")})
		check(r.producer.EndTransaction(t.Context(), kgo.TryCommit))
		check(r.producer.BeginTransaction())
		r.produce(r.producer, r.records(r.source.next(200))...)
		check(r.producer.EndTransaction(t.Context(), kgo.TryAbort))
	}
	r.exact()
	if got := r.status().Checkpoint; got.Rejected != 0 || got.Ignored != int64(len(codecs)) {
		t.Errorf("got %+v, want only the tombstones ignored", got)
	}
}

func TestCompactedTopic(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 1, topic: map[string]string{"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}})
	// Keyed by user, only each one's last event is kept.
	events, kept := r.source.next(2000), map[string]bool{}
	r.produce(r.producer, r.records(events)...)
	for _, e := range slices.Backward(events) {
		if !kept[e.user] {
			kept[e.user] = true
			r.truth.add(e)
		}
	}
	time.Sleep(10 * time.Millisecond) // The next record then starts a segment, which lets the cleaner have this one.
	r.send(event{user: "last", item: "item-1", time: r.source.tick()})
	r.eventually(func() error {
		if got := r.run("replay", "--from-kafka", "--dry-run", "--json"); !regexp.MustCompile(fmt.Sprintf(`"events": ?%d\b`, r.truth.events)).MatchString(got) {
			return fmt.Errorf("the topic is not compacted to %d records: %s", r.truth.events, got)
		}
		return nil
	})
	r.start()
	r.exact()
}

func TestPartitionsAreAdded(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 2})
	r.grow(2)
	stop := r.traffic(500)
	for range form(1, 4) {
		r.pause(2 * time.Second)
		r.partitions += 3
		must(r.admin.GrowTopic(t.Context(), r.name, r.partitions))
		r.reports()
		r.producer.ForceMetadataRefresh()
	}
	r.pause(time.Second)
	stop()
	r.exact()
}

func TestKcatAsProducer(t *testing.T) {
	begin(t)
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("needs kcat on the PATH")
	}
	r := newRig(t, setup{partitions: 4})
	r.grow(2)
	kcat := func(keyed bool, args ...string) {
		var lines bytes.Buffer
		for _, e := range r.source.next(3000) {
			if r.truth.add(e); keyed {
				lines.WriteString(e.user + "|")
			}
			lines.Write(append(e.json(), '\n'))
		}
		cmd := exec.Command("kcat", append([]string{"-P", "-b", r.brokers[0], "-t", r.name}, args...)...)
		cmd.Stdin = &lines
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("kcat: %v\n%s", err, out)
		}
		r.exact()
	}
	kcat(true, "-K", "|", "-z", "lz4")
	kcat(false)
}

func TestProducersRetryIsLearnedOnce(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 4, unkeyed: true})
	r.grow(2)
	events := r.source.next(1001)
	for i := range events {
		events[i].id = "event-" + strconv.Itoa(i)
	}
	r.send(events...)
	r.exact()
	r.workers[0].kill()
	r.produce(r.producer, r.records(events)...)
	r.eventually(func() error {
		if got := r.stored(r.truth.events).Counts().Duplicates; got != int64(len(events)) {
			return fmt.Errorf("got %d duplicates, want %d", got, len(events))
		}
		return nil
	})
	r.exact()
}

func TestBadRecordsLeaveTheModelAsItWouldBe(t *testing.T) {
	begin(t)
	bad := []string{
		`{"user":"user-1","item":"item-1","value":NaN}`, `{"user":"user-1","item":"item-1","value":"NaN"}`,
		`{"user":"user-1","item":"item-1","value":1e999}`, `{"user":"user-1","item":"item-1","value":"-Infinity"}`,
		`{"user":"user-1","item":"item-1","time":"9999-01-01T00:00:00Z"}`, `{"user":"user-1","item":`, "\x00\x00\x00\x00\x07\xff\xfe",
		`{"user":"` + strings.Repeat("u", 100_000) + `","item":"item-1"}`, `{"user":"user-1","item":` + strings.Repeat("[", 100_000),
	}
	dirty, clean := newRig(t, setup{partitions: 1}), newRig(t, setup{partitions: 1})
	letters := dirty.name + "-dead"
	dirty.start("--dead-letter-topic", letters)
	clean.start()
	for _, record := range bad {
		dirty.sendSome(200)
		dirty.produce(dirty.producer, kgo.StringRecord(record))
		clean.sendSome(200)
	}
	modeltest.Same(t, modeltest.Answers(dirty.exact()), modeltest.Answers(clean.exact()))
	if got := dirty.status().Checkpoint.Rejected; got != int64(len(bad)) {
		t.Errorf("got %d rejected, want %d", got, len(bad))
	}
	if got := must(dirty.admin.EndOffsets(t.Context(), letters))[0].Offset; got != int64(len(bad)) {
		t.Errorf("got %d dead letters, want %d", got, len(bad))
	}
}

func TestFarFutureTimesExpireNobody(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 1})
	r.start("--expire-after", "1h")
	for i := range 5 {
		r.sendSome(400)
		r.send(event{user: "traveller-" + strconv.Itoa(i), item: "item-1", time: time.Date(2190, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()})
	}
	if got := r.exact().StreamTime(); got > r.source.now {
		t.Errorf("got stream time %d, want at most %d", got, r.source.now)
	}
}

func TestBotWithAMillionClicks(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 2})
	r.source.users = 2000
	const rounds, botItems = 100, 50
	const clicks = 1_000_000
	for range rounds {
		events := r.source.next(300)
		for i := range clicks / rounds {
			events = append(events, event{user: "bot", item: "spam-" + strconv.Itoa(i%botItems), time: r.source.now})
		}
		r.send(events...)
	}
	r.start()
	e := r.exact()
	spam, all := 0, 0
	for user := range r.truth.users {
		for _, item := range e.Recommend(online.Request{User: user, N: 10}).Items {
			if all++; strings.HasPrefix(item.ID, "spam-") {
				spam++
			}
		}
	}
	t.Logf("the bot made %d of %d events, and its items fill %d of %d places in lists", clicks, r.truth.events, spam, all)
	if spam*100 > all || slices.ContainsFunc(e.Popular(10), func(s online.Scored) bool { return strings.HasPrefix(s.ID, "spam-") }) {
		t.Errorf("the bot's items fill over 1%% of the lists, or are popular: %v", e.Popular(10))
	}
}

package kafka_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/embedded"
	"example.com/freshet/internal/testrig"
)

func wantGap(t *testing.T, err error, kind kafka.GapKind, gone int64, words string) {
	t.Helper()
	if gap, ok := errors.AsType[*kafka.GapError](err); !ok || gap.Kind != kind || gap.Gone() != gone {
		t.Fatalf("got %v, want a gap of kind %d with %d gone", err, kind, gone)
	}
	wantError(t, err, false, words)
}

func TestOffsetsOutsideTheLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.write(0, numbers(0, 10)...)
	at := func(offset int64) []kafka.Position { return []kafka.Position{{Topic: r.topic, Offset: offset}} }
	r.check(r.client.DeleteBefore(r.ctx, at(7)[0]))

	wantGap(t, r.open(at(2), nil).toError(), kafka.Expired, 5, "5 records are gone")
	wantGap(t, r.open(at(13), nil).toError(), kafka.Truncated, 3, "3 records are gone")
	wantEqual(t, "values", r.open(at(7), nil).upTo(3).values(0), numbers(7, 10))
	wantError(t, r.client.DeleteBefore(r.ctx, at(-1)[0]), false, "no position")
}

func TestRecreatedTopic(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.write(0, "old", "old")
	running := r.open([]kafka.Position{{Topic: r.topic}}, nil).upTo(2)
	generation := r.join(kafka.GroupOptions{Name: r.topic}).await(1)
	r.deleteTopic()
	r.eventually("the stream to miss its topic", func() bool { return errors.Is(running.stream.Status().Err, kafka.ErrNoTopic) })
	must(r.client.CreateTopic(r.ctx, r.topic, 1, nil))
	r.write(0, "new", "new", "new") // so that the old offset is in range

	wantGap(t, running.toError(), kafka.Replaced, 0, "deleted and made again")
	wantEqual(t, "values", running.values(0), []string{"old", "old"})
	wantGap(t, r.open(running.positions, nil).toError(), kafka.Replaced, 0, "deleted and made again")
	wantGap(t, r.client.DeleteBefore(r.ctx, running.positions[0]), kafka.Replaced, 0, "deleted and made again")
	r.awaitEnd(generation)
}

func TestBadLinkLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testrig.Proxy){
		"cut": (*testrig.Proxy).Cut, "replies dropped": (*testrig.Proxy).DropReplies, "stalled": (*testrig.Proxy).Stall,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, proxy := newRig(t, 1).proxied()
			r = r.with(func(o *kafka.Options) { o.Timeout = time.Second })
			p, read := r.producer(), r.open(r.firsts(), nil)
			r.send(p, 0, numbers(0, 100)...)
			r.check(p.Flush(r.ctx))
			read.upTo(100)

			fault(proxy)
			r.send(p, 0, numbers(100, 200)...)
			r.eventually("both to report the fault", func() bool { return p.Err() != nil && read.stream.Status().Err != nil })
			if status := read.stream.Status(); status.Ready || !kafka.Temporary(status.Err) || !kafka.Temporary(p.Err()) {
				t.Errorf("got status %+v and producer error %v, want passing failures", status, p.Err())
			}
			proxy.Heal()
			proxy.Slow(5 * time.Millisecond)
			r.send(p, 0, numbers(200, 300)...)
			r.check(p.Flush(r.ctx))
			wantEqual(t, "values", read.upTo(300).values(0), numbers(0, 300))
			r.eventually("the stream to be ready", func() bool { return read.stream.Status().Ready })
		})
	}
}

func TestLeadersMove(t *testing.T) {
	t.Parallel()
	const partitions, rounds = 6, 10
	r, server := fakeRig(t, partitions, kfake.NumBrokers(3))
	p, read := r.producer(), r.open(r.firsts(), nil)
	for round := range rounds {
		for partition := range partitions {
			r.send(p, partition, numbers(round*50, round*50+50)...)
		}
		server.ShufflePartitionLeaders()
		r.check(p.Flush(r.ctx))
	}
	read.upTo(partitions * rounds * 50)
	for partition := range partitions {
		wantEqual(t, "values", read.values(partition), numbers(0, rounds*50))
	}
}

func TestPartitionThatIsDownHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.write(0, "a")
	read := r.open(append(r.firsts(), kafka.Position{Topic: r.topic, Partition: 1}), nil).upTo(1)
	wantError(t, read.stream.Status().Err, true, "no partition 1")

	must(r.client.GrowTopic(r.ctx, r.topic, 2))
	r.write(1, "b")
	wantEqual(t, "values", read.upTo(2).values(anyPartition), []string{"a", "b"})
}

func TestBrokerWithoutTopicIDs(t *testing.T) {
	t.Parallel()
	r, _ := fakeRig(t, 2, kfake.MaxVersions(kversion.V2_4_0()))
	r.write(1, "a", "b")
	wantEqual(t, "values", r.readAll().values(1), []string{"a", "b"})
}

// answerFetch makes the broker answer the next fetch for one partition as told.
func answerFetch(server *embedded.Kafka, answer kmsg.FetchResponseTopicPartition) {
	server.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{
			TopicID: request.(*kmsg.FetchRequest).Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{answer},
		}}
		return response, nil, true
	})
}

func TestDamagedBatchIsFetchedAgain(t *testing.T) {
	t.Parallel()
	r, server := fakeRig(t, 1)
	r.write(0, "a")
	damaged := frame(kmsg.RecordBatch{NumRecords: 1, Records: []byte("damaged")})
	damaged[len(damaged)-1]++
	answerFetch(server, kmsg.FetchResponseTopicPartition{RecordBatches: damaged, LastStableOffset: 1})
	wantEqual(t, "values", r.readAll().values(0), []string{"a"})
}

func TestUnreadableBatchIsReportedAndPassed(t *testing.T) {
	t.Parallel()
	const plain, gzip, snappy, lz4, zstd, unknown = 0, 1, 2, 3, 4, 7
	for _, codec := range []int16{plain, gzip, snappy, lz4, zstd, unknown} {
		r, server := fakeRig(t, 1)
		r.write(0, "a", "b", "c")
		batch := frame(kmsg.RecordBatch{Attributes: codec, NumRecords: 2, LastOffsetDelta: 1, Records: []byte("these are no records")})
		answerFetch(server, kmsg.FetchResponseTopicPartition{RecordBatches: batch, LastStableOffset: 3})
		read := r.readAll()
		wantEqual(t, "values", read.values(0), []string{"", "c"})
		wantError(t, read.records[0].Err, false, "offsets 0 to 1 is unreadable")
	}
}

func TestForbiddenTopicEndsTheStream(t *testing.T) {
	t.Parallel()
	r, server := fakeRig(t, 1)
	answerFetch(server, kmsg.FetchResponseTopicPartition{ErrorCode: kerr.TopicAuthorizationFailed.Code})
	wantError(t, r.open(r.firsts(), nil).toError(), false, "ACLs")
}

func TestIdleStreamAsksSeldom(t *testing.T) {
	t.Parallel()
	r, server := fakeRig(t, 12)
	var fetches atomic.Int64
	server.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fetches.Add(1)
		return nil, nil, false
	})
	began := time.Now()
	read := r.open(r.firsts(), nil)
	r.eventually("the stream to be ready", func() bool { return read.stream.Status().Ready })
	time.Sleep(600 * time.Millisecond)
	if got, want := fetches.Load(), 3+int64(time.Since(began)/(500*time.Millisecond)); got > want {
		t.Errorf("got %d fetches, want at most %d", got, want)
	}
}

func TestBrokerRestart(t *testing.T) {
	t.Parallel()
	const each = 10_000
	server := testrig.PrivateKafka(t)
	r := rigOn(t, server.Brokers(), 1, nil)
	p, read := r.producer(), r.open(r.firsts(), nil)
	member := r.join(kafka.GroupOptions{Name: r.topic})
	for i, halt := range []func(){server.Stop, server.Kill} {
		before := member.await(1)
		r.send(p, 0, numbers(2*i*each, (2*i+1)*each)...)
		halt()
		r.send(p, 0, numbers((2*i+1)*each, (2*i+2)*each)...)
		r.eventually("the stream to notice", func() bool { return !read.stream.Status().Ready })
		r.awaitEnd(before)
		server.Start()
	}
	r.check(p.Flush(r.ctx))
	wantEqual(t, "values", read.upTo(4*each).values(0), numbers(0, 4*each))
	wantEqual(t, "positions", read.positions, r.ends())
	member.await(1)
}

package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/embedded"
)

func TestAnotherClientReadsWhatWasSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, 5)
	p, at := r.producer(), time.Now().UnixMilli()-5000
	headers := []kafka.Header{{Key: "from", Value: []byte("here")}}
	r.check(p.Send(r.ctx, kafka.Message{Key: []byte("ada"), Value: []byte("dune"), Headers: headers, Time: at}))
	r.check(p.Send(r.ctx, kafka.Message{Key: []byte("ada"), Time: at - 7}))
	r.check(p.Flush(r.ctx))

	var got []string
	for peer := r.peer(kgo.ConsumeTopics(r.topic)); len(got) < 2; {
		fetches := peer.PollFetches(r.ctx)
		r.check(fetches.Err())
		for _, record := range fetches.Records() {
			got = append(got, fmt.Sprintf("%d %s=%s null=%t %s %d",
				record.Partition, record.Key, record.Value, record.Value == nil, record.Headers, record.Timestamp.UnixMilli()-at))
		}
	}
	home := kafka.Murmur2("ada", 5)
	wantEqual(t, "records", got, []string{fmt.Sprint(home, " ada=dune null=false [{from here}] 0"), fmt.Sprint(home, " ada= null=true [] -7")})
}

func TestConcurrentSendersKeepTheirOrder(t *testing.T) {
	t.Parallel()
	const senders, each = 4, 5000
	r := newRig(t, 3)
	p := r.producer()
	var sending sync.WaitGroup
	for _, key := range numbers(0, senders) {
		sending.Go(func() {
			var err error
			for _, value := range numbers(0, each) {
				err = errors.Join(err, p.Send(r.ctx, kafka.Message{Key: []byte(key), Value: []byte(value)}))
			}
			if err = errors.Join(err, p.Flush(r.ctx)); err != nil {
				t.Error(err)
			}
		})
	}
	sending.Wait()
	byKey := make(map[string][]string)
	for _, record := range r.readAll().records {
		byKey[string(record.Key)] = append(byKey[string(record.Key)], string(record.Value))
	}
	for _, key := range numbers(0, senders) {
		wantEqual(t, "values of "+key, byKey[key], numbers(0, each))
	}
}

func TestUnkeyedAndAddedPartitions(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	p := r.producer()
	for _, value := range numbers(0, 4) {
		r.check(p.Send(r.ctx, kafka.Message{Value: []byte(value)}))
	}
	wantError(t, p.SendTo(r.ctx, 2, kafka.Message{}), false, "no partition 2")
	must(r.client.GrowTopic(r.ctx, r.topic, 3))
	r.send(p, 2, "new")
	r.check(p.Flush(r.ctx))
	read := r.readAll()
	for partition, want := range [][]string{{"0", "2"}, {"1", "3"}, {"new"}} {
		wantEqual(t, "values", read.values(partition), want)
	}
}

func TestMessageSizeLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	p := r.producer()
	if err := p.Send(r.ctx, kafka.Message{Value: make([]byte, kafka.MaxMessageBytes+1)}); !errors.Is(err, kafka.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
	r.check(p.Send(r.ctx, kafka.Message{Value: make([]byte, kafka.MaxMessageBytes)}))
	r.check(p.Flush(r.ctx))

	p = rigOn(t, r.options.Brokers, 1, map[string]string{"max.message.bytes": "1000"}).producer()
	r.check(p.Send(r.ctx, kafka.Message{Value: make([]byte, 2000)}))
	wantError(t, p.Flush(r.ctx), false, "max.message.bytes")
	wantError(t, p.Send(r.ctx, kafka.Message{}), false, "max.message.bytes")
}

func TestProducerBlocksAndGivesUpWhenKafkaIsAway(t *testing.T) {
	t.Parallel()
	r, proxy := newRig(t, 1).proxied()
	patient := r.producer()
	hasty := must(r.client.NewProducer(r.ctx, kafka.ProducerOptions{Topic: r.topic, GiveUpAfter: 50 * time.Millisecond}))
	defer hasty.Close()
	proxy.Cut()
	r.send(hasty, 0, "a")
	wantError(t, hasty.Flush(r.ctx), false, "gave up")

	brief, cancel := context.WithTimeout(r.ctx, 200*time.Millisecond)
	defer cancel()
	for queued := 0; patient.Send(brief, kafka.Message{Value: make([]byte, 100_000)}) == nil; queued++ {
		if queued > 100 {
			t.Fatal("got over 10 MB queued, want Send to block")
		}
	}
	patient.Close()
	if err := patient.Flush(r.ctx); !errors.Is(err, kafka.ErrClosed) {
		t.Errorf("got %v, want ErrClosed", err)
	}
}

// refuseWrites makes the broker answer the next writes with these errors.
func refuseWrites(server *embedded.Kafka, refusals ...*kerr.Error) {
	for _, refusal := range refusals {
		server.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			response := request.ResponseKind().(*kmsg.ProduceResponse)
			response.Topics = []kmsg.ProduceResponseTopic{{Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: refusal.Code}}}}
			return response, nil, true
		})
	}
}

func TestForgottenProducerGoesOnOnlyIfThatIsSafe(t *testing.T) {
	t.Parallel()
	r, server := fakeRig(t, 1)
	p := r.producer()
	send := func(value string) error {
		r.send(p, 0, value)
		return p.Flush(r.ctx)
	}
	r.check(send("a"))
	refuseWrites(server, kerr.UnknownProducerID)
	r.check(send("b"))
	refuseWrites(server, kerr.RequestTimedOut, kerr.UnknownProducerID)
	wantError(t, send("c"), false, "may or may not have been written")
	wantEqual(t, "values", r.readAll().values(0), []string{"a", "b"})
}

func TestProducerOutlivesItsRecords(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	p := r.producer()
	r.send(p, 0, "deleted")
	r.check(p.Flush(r.ctx))
	r.check(r.client.DeleteBefore(r.ctx, r.ends()[0]))
	r.send(p, 0, "kept")
	r.check(p.Flush(r.ctx))
	wantEqual(t, "values", r.readAll().values(0), []string{"kept"})
}

func TestPartitionersMatchKafkaGo(t *testing.T) {
	balancers := map[string]kafkago.Balancer{
		"murmur2": kafkago.Murmur2Balancer{Consistent: true}, "crc32": kafkago.CRC32Balancer{Consistent: true}, "fnv1a": &kafkago.Hash{},
	}
	for name, partitioner := range kafka.Partitioners {
		rapid.Check(t, func(t *rapid.T) {
			key, partitions := rapid.StringN(1, 40, -1).Draw(t, "key"), make([]int, rapid.IntRange(1, 100).Draw(t, "partitions"))
			for i := range partitions {
				partitions[i] = i
			}
			if got, want := partitioner(key, len(partitions)), balancers[name].Balance(kafkago.Message{Key: []byte(key)}, partitions...); got != want {
				t.Fatalf("%s: got partition %d, want %d", name, got, want)
			}
		})
		if got := testing.AllocsPerRun(10, func() { partitioner("a key that is longer than thirty-two bytes", 12) }); got != 0 {
			t.Errorf("%s: got %v allocations, want 0", name, got)
		}
	}
}

func TestPartitionersMatchKcat(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed")
	}
	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintf(&lines, "%s%d:click\n", strings.Repeat("é", i%5), i)
	}
	for name, setting := range map[string]string{"crc32": "consistent_random", "murmur2": "murmur2_random", "fnv1a": "fnv1a_random"} {
		r := newRig(t, 7)
		kcat := exec.CommandContext(r.ctx, "kcat", "-P", "-b", r.options.Brokers[0], "-t", r.topic, "-K:", "-z", "snappy", "-X", "topic.partitioner="+setting)
		kcat.Stdin = strings.NewReader(lines.String())
		if out, err := kcat.CombinedOutput(); err != nil {
			t.Fatalf("kcat: %v\n%s", err, out)
		}
		for _, record := range r.open(r.firsts(), nil).upTo(200).records {
			if got := kafka.Partitioners[name](string(record.Key), 7); got != record.Partition {
				t.Fatalf("%s(%q): got partition %d, want %d", name, record.Key, got, record.Partition)
			}
		}
	}
}

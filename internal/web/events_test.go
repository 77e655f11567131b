package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/snapshot/checkpoint"
)

const click = `{"user":"ada","item":"dune"}`

func TestEachFormOfBodyIsInKafkaWhenAnswered(t *testing.T) {
	r := newRig(t, 1)
	r.config.Worker.Decoding.Weights = []string{"hover=0"}
	r.config.Worker.Decoding.Fields = []string{"user=who.id,user"}
	s := r.start()
	var total int64
	for _, c := range []struct {
		body              string
		accepted, ignored int64
	}{
		{click, 1, 0},
		{"{\n  \"who\": {\"id\": \"ada\"},\n  \"item\": \"emma\"\n}\n", 1, 0},
		{" [" + click + ",\n" + click + "] \n", 2, 0},
		{click + "\r\n\r\n" + `{"user":"ada","item":"x","type":"hover"}` + "\n" + `{"item":"dune"}`, 2, 1},
	} {
		s.post(c.body).want(http.StatusOK, fmt.Sprintf(`{"accepted":%d,"ignored":%d}`, c.accepted, c.ignored))
		total += c.accepted + c.ignored
		same(t, "records in Kafka", s.written(), []int64{total})
	}
	s.eventually("six events", func() bool { return s.checkpointed() == 6 })
	same(t, "ada's items", s.history("ada").Total, 2)
}

func TestOneBadEventStopsAll(t *testing.T) {
	s := newRig(t, 1).serve()
	bad := []string{click, `{"user":"ada"}`, click, `{"user":"ada","item":"a","type":"poke"}`, `7`}
	for body, want := range map[string]string{
		strings.Join(bad, "\n\n"):          "[{1 3 no_item} {3 7 unknown_type} {4 9 malformed}]",
		"[" + strings.Join(bad, ",") + "]": "[{1 0 no_item} {3 0 unknown_type} {4 0 malformed}]",
		click + "\n" + `{"user":"ada","it`: "[{1 2 malformed}]",
		click + "\n" + `{"user":"ada","item":"a","pad":"` + strings.Repeat("x", kafka.MaxMessageBytes) + `"}`: "[{1 2 too_large}]",
	} {
		var got struct {
			Events []struct {
				Index, Line int
				Reason      string
			}
		}
		must(0, json.Unmarshal([]byte(s.post(body).want(http.StatusBadRequest, "nothing was sent").body), &got))
		same(t, "bad events", got.Events, want)
	}
	for _, body := range []string{"[" + click, "[" + click + ",]", "[" + click + "]" + click, "[" + click + click + "]"} {
		s.post(body).want(http.StatusBadRequest, "not valid JSON after 1 events")
	}
	s.post("").want(http.StatusBadRequest, "no event")
	s.post("[]").want(http.StatusBadRequest, "no event")
	s.do(http.MethodPost, "/v1/events?topic=other", strings.NewReader(click)).want(http.StatusBadRequest, s.config.Worker.Kafka.Topics[0])
	same(t, "records in Kafka", s.written(), []int64{0})
}

func TestLimitsOfAPost(t *testing.T) {
	s := newRig(t, 1).serve()
	s.post(strings.Repeat(click+"\n", 10_001)).want(http.StatusRequestEntityTooLarge, "10000 events")
	s.post("["+strings.Repeat(click+",", 10_000)+click+"]").want(http.StatusRequestEntityTooLarge, "10000 events")
	large := strings.Repeat(" ", 8<<20) + click
	s.post(large).want(http.StatusRequestEntityTooLarge, "8 MiB")
	unsized := io.MultiReader(strings.NewReader(large))
	s.do(http.MethodPost, "/v1/events", unsized).want(http.StatusRequestEntityTooLarge, "8 MiB")
	s.post(strings.Repeat(click+"\n", 10_000)).want(http.StatusOK)
	same(t, "records in Kafka", s.written(), []int64{10_000})
}

func TestPostsFollowTheLiveRouting(t *testing.T) {
	const partitions = 5
	r := newRig(t, partitions)
	var earlier []kafka.Message
	var body string
	want := make([]int64, partitions)
	for i := range 100 {
		user := fmt.Sprint("user-", i)
		record := fmt.Sprintf(`{"user":%q,"item":"a"}`, user)
		earlier, body = append(earlier, kafka.Message{Key: []byte(user), Value: []byte(record)}), body+record+"\n"
		want[kafka.CRC32(user, partitions)] += 2
	}
	r.produce(kafka.CRC32, earlier...)
	s := r.start()
	s.eventually("the producers' routing", func() bool {
		return s.checkpointed() > 0 && must(s.redis.View(t.Context(), checkpoint.Live)).Routing.Partitioner == "crc32"
	})
	s.post(body).want(http.StatusOK)
	same(t, "records in each partition", s.written(), want)
}

func TestAPostWaitsForTheAcknowledgement(t *testing.T) {
	r := newRig(t, 1)
	proxy := testrig.NewKafkaProxy(t, r.config.Worker.Kafka.Brokers[0])
	r.config.Worker.Kafka.Brokers = []string{proxy.Addr()}
	s := r.serve()
	s.post(click).want(http.StatusOK)

	proxy.Stall()
	healed := make(chan struct{})
	time.AfterFunc(300*time.Millisecond, func() {
		close(healed)
		proxy.Heal()
	})
	s.post(click).want(http.StatusOK)
	select {
	case <-healed:
	default:
		t.Error("got an answer while Kafka could not be reached")
	}
	same(t, "records in Kafka", s.written(), []int64{2})
}

func TestAPostToAMissingTopicFails(t *testing.T) {
	r := newRig(t, 1)
	r.config.Worker.Kafka.Topics = []string{testrig.Name(t)}
	r.serve().post(click).want(http.StatusServiceUnavailable, "nothing was sent", r.config.Worker.Kafka.Topics[0])
}

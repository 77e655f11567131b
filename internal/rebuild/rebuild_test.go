package rebuild_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func inFile(t *testing.T, records []string) rebuild.Source {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	if err := os.WriteFile(path, []byte(strings.Join(records, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(logfile.Open([]string{path}, consumer.DefaultOptions(), logfile.Options{}))(t)
}

func inTopic(t *testing.T, records []string) rebuild.Source {
	ctx, topic, opts := t.Context(), testrig.Name(t), kafka.DefaultOptions()
	opts.Brokers, opts.Topics = testrig.Kafka(t), []string{topic}
	client := must(kafka.NewClient(opts))(t)
	t.Cleanup(client.Close)
	if _, err := client.CreateTopic(ctx, topic, 1, nil); err != nil {
		t.Fatal(err)
	}
	producer := must(client.NewProducer(ctx, kafka.ProducerOptions{Topic: topic}))(t)
	defer producer.Close()
	for _, record := range records {
		if err := producer.Send(ctx, kafka.Message{Value: []byte(record)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := producer.Flush(ctx); err != nil {
		t.Fatal(err)
	}
	return must(rebuild.OpenTopics(ctx, client, consumer.DefaultOptions(), time.Time{}, time.Time{}))(t)
}

func TestAWrongDateInARebuildDoesNoLastingHarm(t *testing.T) {
	records := []string{
		`{"user":"ada","item":"dune","time":"2020-01-01T00:00:00Z"}`,
		`{"type":"item","item":"dune","available":true,"time":"2150-01-01T00:00:00Z"}`,
		`{"type":"forget","user":"ada","time":"2150-01-01T00:00:00Z"}`,
	}
	for name, source := range map[string]func(*testing.T, []string) rebuild.Source{"file": inFile, "topic": inTopic} {
		t.Run(name, func(t *testing.T) {
			recipe := rebuild.Recipe{Options: online.DefaultOptions(), Epochs: 1}
			engine := must(recipe.Train(t.Context(), source(t, records)))(t).Engine
			if engine.HasUser("ada") {
				t.Fatal("the user has not been forgotten")
			}
			later := time.Now().Add(2 * time.Minute).UnixMilli()
			engine.Learn([]online.Event{
				{Kind: online.ItemUpdate, Item: "dune", Time: later, Details: &online.Details{Available: new(false)}},
				{User: "ada", Item: "emma", Time: later},
			})
			if item, _ := engine.Item("dune"); item.Eligible || !engine.HasUser("ada") {
				t.Errorf("got the item available %v and the user back %v, want later events to count", item.Eligible, engine.HasUser("ada"))
			}
		})
	}
}

func TestTheItemEventProducedLastWinsAsOnAWorker(t *testing.T) {
	source := inTopic(t, []string{
		`{"user":"ada","item":"dune"}`,
		`{"type":"item","item":"dune","available":true,"time":"2021-01-01T00:00:00Z"}`,
		`{"type":"item","item":"dune","available":false,"time":"2020-01-01T00:00:00Z"}`,
	})
	engine := must(rebuild.Recipe{Options: online.DefaultOptions(), Epochs: 1}.Train(t.Context(), source))(t).Engine
	if item, _ := engine.Item("dune"); item.Eligible {
		t.Error("the item is available")
	}
}

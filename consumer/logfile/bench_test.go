package logfile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
)

// BenchmarkRead measures all that lies between a file and the learner.
func BenchmarkRead(b *testing.B) {
	const events = 1_000_000
	for _, c := range []struct {
		name, header, row string
		shuffled          bool
	}{
		{"csv", "user,item,type,value,time\n", "%d,%d,rating,%d,%d\n", false},
		{"jsonl", "", `{"user":"%d","item":"%d","type":"rating","value":%d,"time":%d}` + "\n", false},
		{"unordered", "", "%d\t%d\t%d\t%d\n", true},
	} {
		b.Run(c.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			text := []byte(c.header)
			for i := range events {
				if c.shuffled {
					i = random.IntN(events)
				}
				text = fmt.Appendf(text, c.row, random.IntN(6000), random.IntN(4000), 1+random.IntN(5), 1_700_000_000+i)
			}
			path := filepath.Join(b.TempDir(), "log")
			if err := os.WriteFile(path, text, 0o600); err != nil {
				b.Fatal(err)
			}
			log, err := logfile.Open([]string{path}, consumer.Options{}, logfile.Options{})
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				summary, err := log.Read(b.Context(), func([]online.Event) error { return nil }, func() error { return nil })
				if err != nil || summary.Accepted != events {
					b.Fatalf("got %d events and error %v, want %d", summary.Accepted, err, events)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
		})
	}
}

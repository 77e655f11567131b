package rebuild

import (
	"context"
	"encoding/json"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

// Resume says where workers take up Kafka after a rebuild.
type Resume struct {
	// Homes hold the offsets, if there are any, and the rejected records.
	Homes map[int]checkpoint.Home
	// At is the first event time to learn from a partition without an offset, in
	// Unix milliseconds. With 0, the worker's --start decides.
	At int64
}

// AfterFiles resumes at a time, or if that is zero, after the log's last event.
func (t *Trained) AfterFiles(at time.Time) (Resume, error) {
	rejected, err := storedTally(&t.Log.Tally)
	r := Resume{Homes: map[int]checkpoint.Home{0: {Rejected: rejected}}}
	switch {
	case !at.IsZero():
		r.At = max(at.UnixMilli(), 1)
	case t.end.latest > 0 && t.end.beyond <= 1+t.Log.Accepted/100:
		// A few wrong times in the log must not make workers skip all that Kafka holds.
		r.At = t.end.latest + 1
	case t.Log.Last > 0:
		r.At = t.Log.Last + 1
	}
	return r, err
}

// logEnd finds a log's latest time up to a horizon, and counts the events beyond it.
type logEnd struct{ horizon, latest, beyond int64 }

func (e *logEnd) see(events []online.Event) {
	for i := range events {
		if at := events[i].Time; at > e.horizon {
			e.beyond++
		} else {
			e.latest = max(e.latest, at)
		}
	}
}

// storedTally leaves out the excerpts, which may be those of forgotten users.
func storedTally(tally *consumer.Tally) (json.RawMessage, error) {
	tally = tally.Clone()
	for i := range tally.Latest {
		tally.Latest[i].Excerpt = ""
	}
	return json.Marshal(tally)
}

// Seam describes how Kafka's records meet a cut time.
type Seam struct {
	// Skipped records are before the cut, and are taken to be in the log. Pending ones are left to learn.
	Skipped int64 `json:"skipped"`
	Pending int64 `json:"pending"`
	// Missing counts the records that Kafka has deleted from partitions that hold
	// nothing from before the cut. Any of them may be in neither the log nor the topic.
	Missing int64 `json:"missing"`
}

// FindSeam compares the client's topics with a cut time, in Unix milliseconds.
// It reads only the records that are stamped near the cut or after it.
func FindSeam(ctx context.Context, client *kafka.Client, decoding consumer.Options, at int64) (Seam, error) {
	var seam Seam
	t, err := OpenTopics(ctx, client, decoding, time.UnixMilli(at), time.Time{})
	if err != nil {
		return seam, err
	}
	summary, err := t.Read(ctx, func([]online.Event) error { return nil }, nil)
	if err != nil {
		return seam, err
	}
	seam.Pending = summary.Accepted + summary.Rejected + summary.Ignored
	seam.Skipped = -seam.Pending
	for _, end := range t.to {
		seam.Skipped += end.Offset
	}
	for topic := range t.decoders {
		first, err := client.FirstOffsets(ctx, topic)
		if err != nil {
			return seam, err
		}
		after, err := client.OffsetsAt(ctx, topic, time.UnixMilli(at))
		if err != nil {
			return seam, err
		}
		for i := range min(len(first), len(after)) {
			seam.Skipped -= first[i].Offset
			if after[i].Offset <= first[i].Offset {
				seam.Missing += first[i].Offset
			}
		}
	}
	return seam, nil
}

package consumer_test

import (
	"bytes"
	"slices"
	"testing"

	json "github.com/goccy/go-json"

	"example.com/freshet/consumer"
	"example.com/freshet/online"
)

var benchRecords = []struct {
	name   string
	record []byte
}{
	{"rating", []byte(`{"user":"259","item":"255","type":"rating","value":4.5,"time":1798884000000}`)},
	{"click", []byte(`{"user":"ada","item":"dune","type":"click","time":"2027-01-02T10:00:00Z"}`)},
}

func BenchmarkDecode(b *testing.B) {
	for _, c := range benchRecords {
		b.Run(c.name, func(b *testing.B) {
			d := newDecoder(b, consumer.Options{})
			var e online.Event
			for b.Loop() {
				if r := d.Decode(c.record, 0, &e); r != nil {
					b.Fatal(r)
				}
			}
		})
	}
}

// BenchmarkLibrary is the yardstick: the fastest strict library, filling a struct and no more.
func BenchmarkLibrary(b *testing.B) {
	var event struct {
		User  string  `json:"user"`
		Item  string  `json:"item"`
		Type  string  `json:"type"`
		Value float32 `json:"value"`
		Time  int64   `json:"time"`
	}
	for b.Loop() {
		if err := json.Unmarshal(benchRecords[0].record, &event); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkDecodeRow(b *testing.B) {
	d := newDecoder(b, consumer.Options{})
	columns, err := d.Columns([]string{"user", "item", "type", "value", "time"}, nil)
	if err != nil {
		b.Fatal(err)
	}
	cells := bytes.Split([]byte("259,255,rating,4,874724710"), []byte(","))
	for i := range cells {
		cells[i] = slices.Grow(cells[i], 8) // as cells of a buffer have room after them
	}
	var e online.Event
	for b.Loop() {
		if r := d.DecodeRow(columns, cells, &e); r != nil {
			b.Fatal(r)
		}
	}
}

func BenchmarkAppendJSON(b *testing.B) {
	e := online.Event{User: "259", Item: "255", Kind: online.Rating, Value: 4.5, Time: 1798884000123}
	var record []byte
	for b.Loop() {
		record = consumer.AppendJSON(record[:0], &e)
	}
}

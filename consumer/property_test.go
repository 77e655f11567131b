package consumer_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"example.com/freshet/consumer"
	"example.com/freshet/online"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may give another
	m.Run()
}

func anyEvent(t *rapid.T) online.Event {
	text := rapid.StringN(1, 20, -1)
	e := rapid.SampledFrom([]online.Event{
		typed("click", 1), typed("dislike", -1), rating(0), item(online.Details{}), {Type: "forget", Kind: online.Forget},
	}).Draw(t, "kind")
	e.User, e.Item = text.Draw(t, "user"), text.Draw(t, "item")
	e.Time, e.ID = rapid.Int64Range(0, online.MaxTime).Draw(t, "time"), rapid.Uint64().Draw(t, "id")
	switch e.Kind {
	case online.Rating:
		e.Value = rapid.Float32Range(-consumer.MaxRating, consumer.MaxRating).Draw(t, "value")
	case online.Forget:
		e.Item = ""
	case online.ItemUpdate:
		e.User = ""
		e.Details = &online.Details{
			Title:     rapid.Ptr(rapid.StringN(0, 20, -1), true).Draw(t, "title"),
			Available: rapid.Ptr(rapid.Bool(), true).Draw(t, "available"),
			Published: rapid.Ptr(rapid.Int64Range(-online.MaxTime, online.MaxTime), true).Draw(t, "published"),
		}
		if rapid.Bool().Draw(t, "lists") {
			e.Details.Tags = rapid.SliceOfNDistinct(text, 0, 5, rapid.ID).Draw(t, "tags")
			e.Details.Features = rapid.SliceOfN(rapid.Float32Range(-1e30, 1e30), 0, 5).Draw(t, "features")
		}
	case online.Click:
	}
	return e
}

func TestEncodedEventsDecodeBack(t *testing.T) {
	decoders := []*consumer.Decoder{
		newDecoder(t, consumer.Options{}),
		newDecoder(t, consumer.Options{
			Fields:     []string{"user=context.userId", "item=sku", "type=event", "time=ts", "event_id=messageId"},
			TimeFormat: "unix-us", DefaultTypes: []string{"view"},
		}),
	}
	rapid.Check(t, func(t *rapid.T) {
		want := anyEvent(t)
		record := consumer.AppendJSON(nil, &want)
		if !json.Valid(record) || bytes.ContainsAny(record, "\r\n") {
			t.Fatalf("%q is not a line of JSON", record)
		}
		for _, d := range decoders {
			var got online.Event
			if r := d.Decode(record, 0, &got); r != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %+v and %v, want %+v", record, got, r, want)
			}
		}
	})
}

func TestNumbersAndDatesAgreeWithTheStandardLibrary(t *testing.T) {
	d := newDecoder(t, consumer.Options{})
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`(0|[1-9]\d{0,7})(\.\d{1,7})?`).Draw(t, "value")
		zone := time.FixedZone("", 60*rapid.IntRange(-720, 840).Draw(t, "zone"))
		moment := time.Unix(0, rapid.Int64Range(0, online.MaxTime*1e6).Draw(t, "nanos")).In(zone)
		record := fmt.Appendf(nil, `{"user":"u","item":"i","value":%s,"time":%q}`, value, moment.Format(time.RFC3339Nano))
		want, err := strconv.ParseFloat(value, 32)
		var got online.Event
		if r := d.Decode(record, 0, &got); r != nil || err != nil || got.Value != float32(want) || got.Time != moment.UnixMilli() {
			t.Fatalf("%s: got %v at %d and %v, want %v at %d", record, got.Value, got.Time, r, want, moment.UnixMilli())
		}
	})
}

var seedRecords = []string{
	`{"user":"ada","item":"dune","type":"rating","value":4.5,"time":1798884000000,"event_id":7}`,
	`{"user":1.96e2,"item":"\ud83d\ude00\n","time":"2027-01-02T10:00:00.5+01:00","x":[{"y":null},true,false,-0.1E+2]}`,
	`{ "type" : "item", "item":"dune","title":"Dune","tags":["a",1],"features":"[1, 2]","available":"no","published":1965}`,
	`{"type":"forget","user":"ada"}`,
}

// checkRecord holds for any bytes: the scanner agrees with encoding/json on what is
// JSON, the short way agrees with the long one, and what comes out is within the limits.
func checkRecord(t rapid.TB, data []byte) {
	var events [2]online.Event
	var rejections [2]*consumer.Rejection
	// An alternative that no record has changes nothing, but rules the short way out.
	for i, opts := range []consumer.Options{{}, {Fields: []string{"time=time,never-used-key"}}} {
		d, err := consumer.NewDecoder(opts, "")
		if err != nil {
			t.Fatal(err)
		}
		if rejections[i] = d.Decode(data, 0, &events[i]); rejections[i] != nil {
			events[i] = online.Event{}
		}
	}
	e, r := events[0], rejections[0]
	if !reflect.DeepEqual(e, events[1]) || !reflect.DeepEqual(r, rejections[1]) {
		t.Fatalf("%q: got %+v and %v, but %+v and %v the long way", data, e, r, events[1], rejections[1])
	}
	if r != nil {
		said := r.Message + r.Excerpt + r.Type
		if len(said) > 1000 || !utf8.ValidString(said) || strings.ContainsFunc(said, unicode.IsControl) {
			t.Fatalf("%q: the rejection %q is not short, plain text", data, said)
		}
	}
	if len(data) == 0 || data[0] != '{' || r != nil && (r.Reason == consumer.ReasonTooDeep || r.Reason == consumer.ReasonTooLarge) {
		return
	}
	scanned := r == nil || r.Reason != consumer.ReasonMalformed && r.Reason != consumer.ReasonBinary
	if scanned != json.Valid(data) {
		t.Fatalf("%q: got %v, but encoding/json finds it valid: %v", data, r, !scanned)
	}
	if !(math.Abs(float64(e.Value)) <= consumer.MaxRating) || e.Time < 0 || e.Time > online.MaxTime ||
		!utf8.ValidString(e.User) || !utf8.ValidString(e.Item) || max(len(e.User), len(e.Item)) > consumer.MaxIDBytes {
		t.Fatalf("%q: %+v is past a limit", data, e)
	}
	var members map[string]any
	if r == nil && json.Unmarshal(data, &members) == nil && e.Kind != online.Forget {
		if want, ok := members["item"].(string); ok && e.Item != want {
			t.Fatalf("%q: got item %q, want %q", data, e.Item, want)
		}
	}
}

func TestDamagedRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := []byte(rapid.SampledFrom(seedRecords).Draw(t, "record"))
		for range rapid.IntRange(1, 3).Draw(t, "faults") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.SampledFrom([]byte("{}[]\",:\\ 09.-eu\x00\xff")).Draw(t, "byte")
		}
		checkRecord(t, data)
	})
}

func FuzzDecode(f *testing.F) {
	for _, record := range seedRecords {
		f.Add([]byte(record))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkRecord(t, data) })
}

func TestATimeDoesNotDependOnTheOneBefore(t *testing.T) {
	// Few choices, so that a text often starts as the one before did.
	texts := rapid.StringMatching(`2027-02-(28|30|2)[T ]10:(00|0|60)(:07|:07\.5|:61|7)?(Z|\+05:30|x)?`)
	rapid.Check(t, func(rt *rapid.T) {
		used := newDecoder(t, consumer.Options{})
		for _, text := range rapid.SliceOfN(texts, 50, 50).Draw(rt, "times") {
			var got, want online.Event
			record := []byte(`{"user":"u","item":"i","time":"` + text + `"}`)
			gotOK, wantOK := used.Decode(record, 0, &got) == nil, newDecoder(t, consumer.Options{}).Decode(record, 0, &want) == nil
			if gotOK != wantOK || wantOK && got.Time != want.Time {
				rt.Fatalf("%s: got %d, %v; want %d, %v", text, got.Time, gotOK, want.Time, wantOK)
			}
			if gotOK && strings.HasPrefix(text, "2027-02-30") {
				rt.Fatalf("%s was accepted", text)
			}
			if exact, err := time.Parse(time.RFC3339, text); err == nil && (!gotOK || got.Time != exact.UnixMilli()) {
				rt.Fatalf("%s: got %d, %v; want %d", text, got.Time, gotOK, exact.UnixMilli())
			}
		}
	})
}

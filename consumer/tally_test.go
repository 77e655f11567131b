package consumer_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"example.com/freshet/consumer"
	"example.com/freshet/online"
)

func tallyOf(t *testing.T, records ...string) *consumer.Tally {
	t.Helper()
	d := newDecoder(t, consumer.Options{Weights: []string{"ping=0"}})
	var tally consumer.Tally
	var events []online.Event
	for i, record := range records {
		var e online.Event
		if r := d.Decode([]byte(record), 0, &e); r != nil {
			tally.Reject(r, consumer.Place{Source: "events", Partition: 2, Offset: int64(i)})
		} else {
			events = append(events, e)
		}
	}
	tally.Accept(events)
	return &tally
}

func TestTallyAccountsForEveryRecord(t *testing.T) {
	records := []string{
		`{"user":"u","item":"i"}`, `{"item":"i"}`, `{"user":"u","item":"i","value":3}`, `{"type":"ping"}`,
		`{"type":"item","item":"i"}`, `{"type":"share"}`, `{"type":"SHARE"}`, `junk`, `{"user":"u","item":"j"}`,
	}
	got := tallyOf(t, records...)
	want := &consumer.Tally{
		Accepted: 5, Interactions: 4, Anonymous: 1, Ignored: 1, Rejected: 3,
		Types:        map[string]int64{"click": 3, "rating": 1, "item": 1},
		IgnoredTypes: map[string]int64{"ping": 1},
		UnknownTypes: map[string]int64{"share": 2},
		Reasons:      map[consumer.Reason]int64{consumer.ReasonUnknownType: 2, consumer.ReasonMalformed: 1},
		Latest:       got.Latest,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if last := got.Latest[2]; last.Excerpt != "junk" || !strings.HasPrefix(last.Error(), "events, partition 2, offset 7: ") {
		t.Errorf("got %q with excerpt %q, want the place and the record", last.Error(), last.Excerpt)
	}
	if warnings := got.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], `"share" (2); accept them with --weight share=1`) {
		t.Errorf("got warnings %q, want one that gives the flag", warnings)
	}

	var restored consumer.Tally
	if stored, err := json.Marshal(got); err != nil || json.Unmarshal(stored, &restored) != nil || !reflect.DeepEqual(&restored, got) {
		t.Errorf("through JSON: got %+v and %v, want %+v", restored, err, got)
	}
	merged := tallyOf(t, records[:6]...)
	merged.Merge(tallyOf(t, records[6:]...))
	if want.Latest = merged.Latest; !reflect.DeepEqual(merged.Clone(), want) || len(merged.Latest) != 3 {
		t.Errorf("merged: got %+v, want %+v", merged, want)
	}
}

func TestTallyIsBounded(t *testing.T) {
	var records []string
	for i := range 2500 {
		records = append(records, fmt.Sprintf(`{"type":"t%d"}`, i))
	}
	got := tallyOf(t, records...)
	if len(got.Latest) != 1000 || got.Latest[0].Place.Offset != 1500 || got.Latest[999].Place.Offset != 2499 {
		t.Errorf("got %d rejections from offset %d, want the 1000 from 1500", len(got.Latest), got.Latest[0].Place.Offset)
	}
	got.Merge(tallyOf(t, records[2000:]...))
	if names, others := len(got.UnknownTypes), got.UnknownTypes[consumer.OtherTypes]; names != 101 || others != 2900 || len(got.Latest) != 1000 {
		t.Errorf("got %d names, %d others and %d rejections, want 101, 2900 and 1000", names, others, len(got.Latest))
	}
}

func TestDiagnosis(t *testing.T) {
	const avro = "\x00\x00\x00\x00\x01\x06ada\x08dune"
	for _, c := range []struct {
		records []string
		want    string
	}{
		{nil, ""},
		{[]string{avro, `{"user":"u","item":"i"}`, `{"item":"i"}`}, ""},
		{[]string{`{"type":"item","item":"i"}`}, ""},
		{[]string{avro, avro, "junk"}, "Avro"},
		{[]string{`{"userId":"u","item":"i"}`, `{"type":"item","item":"i"}`}, "--field user="},
		{[]string{`{"userId":"u","movieId":"i"}`}, "--field item="},
	} {
		if got := tallyOf(t, c.records...).Diagnosis(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q: got %q, want %q", c.records, got, c.want)
		}
	}
}

func TestForgetRemovesAUserFromRejections(t *testing.T) {
	tally := tallyOf(t, `{"user":"ada@example.com"}`, `{"user":"bob"}`, `{"x":?,"user":"ada@example.com"}`)
	changed := tally.Forget("ada@example.com")
	if text := fmt.Sprintf("%#v", tally); !changed || strings.Contains(text, "ada@") || !strings.Contains(text, "bob") || tally.Forget("cy") {
		t.Errorf("got %s, want ada gone and bob kept", text)
	}
}

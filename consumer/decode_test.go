package consumer_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/online"
)

func newDecoder(t testing.TB, opts consumer.Options) *consumer.Decoder {
	t.Helper()
	d, err := consumer.NewDecoder(opts, "events")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func decode(t testing.TB, d *consumer.Decoder, record string) online.Event {
	t.Helper()
	// Nothing of an earlier event may show through.
	e := online.Event{User: "x", Item: "x", Time: 9, ID: 9, Value: 9, Weight: 9, Repeatable: true, Details: &online.Details{}}
	if r := d.Decode([]byte(record), 0, &e); r != nil {
		t.Fatalf("%s: got %v, want an event", record, r)
	}
	return e
}

func click(user, item string) online.Event {
	return online.Event{User: user, Item: item, Type: "click", Weight: 1}
}

func typed(name string, weight float32) online.Event {
	return online.Event{User: "u", Item: "i", Type: name, Weight: weight}
}

func rating(value float32) online.Event {
	return online.Event{User: "u", Item: "i", Type: "rating", Kind: online.Rating, Value: value, Weight: 1}
}

func item(details online.Details) online.Event {
	return online.Event{Item: "i", Type: "item", Kind: online.ItemUpdate, Details: &details}
}

func TestDecode(t *testing.T) {
	type options = consumer.Options
	clickstream := options{Fields: []string{"user=context.userId,anonymousId", "item=properties.products.0.sku", "type=event"}}
	repeatable := click("u", "i")
	repeatable.Repeatable = true
	for _, c := range []struct {
		record string
		opts   options
		want   online.Event
	}{
		{`{"user":"ada","item":"dune"}`, options{}, click("ada", "dune")},
		{" {\n\"item\" : \"dune\" ,\t\"user\" : \"ada\" }\r\n", options{}, click("ada", "dune")},
		{`{"user":196,"item":"196"}`, options{}, click("196", "196")},
		{`{"user":"007","item":"7.0"}`, options{}, click("007", "7.0")},
		{`{"user":196.0,"item":1.96e2}`, options{}, click("196", "196")},
		{`{"user":18446744073709551615,"item":-9223372036854775807}`, options{}, click("18446744073709551615", "-9223372036854775807")},
		{`{"\u0075ser":"\u00e9\ud83d\ude00\n","item":"é \"a\" \\/"}`, options{}, click("é😀\n", `é "a" \/`)},
		{`{"user":"NULL","item":"1.2E+15"}`, options{}, click("NULL", "1.2E+15")},
		{`{"user":"u","item":"i","more":{"user":"x","list":[1,{"item":null},true]}}`, options{}, click("u", "i")},
		{"\ufeff" + `{"user":"u","item":"i"}`, options{}, click("u", "i")},
		{"\x00\x00\x00\x00\x07" + `{"user":"u","item":"i"}`, options{}, click("u", "i")},

		{`{"item":"i"}`, options{}, click("", "i")},
		{`{"user":null,"item":"i"}`, options{}, click("", "i")},
		{`{"user":"","item":"i","type":null,"value":null,"time":null}`, options{}, click("", "i")},

		{`{"user":"u","item":"i","value":0}`, options{}, rating(0)},
		{`{"user":"u","item":"i","type":"RATING","value":"4.5"}`, options{}, rating(4.5)},
		{`{"user":"u","item":"i","value":-4.125e0}`, options{}, rating(-4.125)},
		{`{"user":"u","item":"i","value":660}`, options{}, rating(660)},
		{`{"user":"u","item":"i","value":5}`, options{RatingScale: "1,5"}, rating(5)},
		{`{"user":"u","item":"i","type":"Purchase","value":"19.99 EUR"}`, options{RatingScale: "1,5"}, typed("purchase", 4)},
		{`{"user":"u","item":"i","type":"dislike"}`, options{}, typed("dislike", -1)},
		{`{"user":"u","item":"i","type":"share"}`, options{Weights: []string{"like=3,Share=2.5"}}, typed("share", 2.5)},
		{`{"user":"u","item":"i","type":"Product Added"}`, options{Renames: []string{"product added=cart"}}, typed("cart", 3)},
		{`{"user":"u","item":"i","value":3}`, options{DefaultTypes: []string{"events=purchase", "view"}}, typed("purchase", 4)},
		{`{"user":"u","item":"i"}`, options{DefaultTypes: []string{"orders=purchase", "view"}}, typed("view", 1)},
		{`{"user":"u","item":"i"}`, options{Exclude: []string{"purchase"}}, repeatable},
		{`{"user":"u","item":"i"}`, options{Exclude: []string{"none"}}, repeatable},
		{`{"user":"u","item":"i","type":"purchase"}`, options{Exclude: []string{"cart,purchase"}}, typed("purchase", 4)},

		{`{"context":{"userId":"u"},"anonymousId":"a","event":"like","type":"track","properties":{"products":[{"sku":"i"},{"sku":"j"}]}}`, clickstream, typed("like", 2)},
		{`{"context":{"userId":""},"anonymousId":"a","properties":{"products":[{"sku":"i"}]}}`, clickstream, click("a", "i")},
		{`{"context.userId":"u","properties":{"products":[{"sku":"i"}]}}`, clickstream, click("u", "i")},
		{`{"user":"not this","type":"track","properties":{"products":[{"sku":"i"}]}}`, clickstream, click("", "i")},
		{`{"type":"forget","user":"u"}`, clickstream, online.Event{User: "u", Type: "forget", Kind: online.Forget}},
		{`{"type":"click","user":{"id":7},"item":"i"}`, options{Fields: []string{"user=user.id"}}, click("7", "i")},
		{`{"type":"click","user":{},"item":"i"}`, options{Fields: []string{"user=user.id"}}, click("", "i")},

		{`{"type":"item","item":"i"}`, options{}, item(online.Details{})},
		{`{"type":"item","item":"i","title":null,"available":false}`, options{}, item(online.Details{Available: new(false)})},
		{`{"type":"item","item":"i","title":"","tags":[],"features":[]}`, options{}, item(online.Details{Title: new(""), Tags: []string{}, Features: []float32{}})},
		{
			`{"type":"item","item":"i","title":"Dune","tags":["a,b", 7 ,"\u00e9","7"],"features":[1, -0.125],"published":"1965-08-01"}`, options{},
			item(online.Details{Title: new("Dune"), Tags: []string{"a,b", "7", "é"}, Features: []float32{1, -0.125}, Published: new(int64(-139449600000))}),
		},
	} {
		if got := decode(t, newDecoder(t, c.opts), c.record); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\n got %+v %+v\nwant %+v %+v", c.record, got, got.Details, c.want, c.want.Details)
		}
	}
}

func TestTimes(t *testing.T) {
	base := time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC).UnixMilli()
	for _, c := range []struct {
		format, text string
		want         int64
	}{
		{"", `1798884000`, base},
		{"", `1798884000.25`, base + 250},
		{"", `"1798884000123"`, base + 123},
		{"", `1798884000123.9`, base + 123},
		{"", `1798884000123456`, base + 123},
		{"", `1798884000123456789`, base + 123},
		{"", `1.798884000123e12`, base + 123},
		{"", `"2027-01-02T10:00:00Z"`, base},
		{"", `"2027-01-02t15:30:00.123456789+05:30"`, base + 123},
		{"", `"2027-01-02 05:00:00 -0500"`, base},
		{"", `"2027-01-02 11:00:00+01"`, base},
		{"", `"2027-01-02 10:00:00 UTC"`, base},
		{"", `"2027/1/2 10:00"`, base},
		{"", `"2027-01-02"`, base - 10*3600_000},
		{"%d-%m-%Y %H:%M", `"02-01-2027 10:00"`, base},
		{"%m/%d/%Y %H:%M", `"1/2/2027 10:00"`, base},
		{"%d-%m-%Y %H:%M", `"2027-01-02T10:00:00Z"`, base},
		{"02.01.2006 15:04", `"02.01.2027 10:00"`, base},
		{"%Y%m%d%H", `2027010210`, base},
		{"excel", `46389.5`, base + 2*3600_000},
		{"unix-ms", `5000`, 5000},
	} {
		d := newDecoder(t, consumer.Options{TimeFormat: c.format})
		if got := decode(t, d, `{"user":"u","item":"i","time":`+c.text+`}`).Time; got != c.want {
			t.Errorf("%s with format %q: got %d, want %d", c.text, c.format, got, c.want)
		}
	}
}

func TestFallbackTime(t *testing.T) {
	for _, c := range []struct {
		record         string
		fallback, want int64
	}{
		{`{"user":"u","item":"i"}`, 77, 77},
		{`{"user":"u","item":"i","time":5}`, 77, 5000},
		{`{"user":"u","item":"i"}`, -1, 0},
		{`{"user":"u","item":"i"}`, online.MaxTime + 1, 0},
	} {
		var e online.Event
		if r := newDecoder(t, consumer.Options{}).Decode([]byte(c.record), c.fallback, &e); r != nil || e.Time != c.want {
			t.Errorf("%s with fallback %d: got %d and %v, want %d", c.record, c.fallback, e.Time, r, c.want)
		}
	}
}

func TestRejections(t *testing.T) {
	with := func(more string) string { return `{"user":"u","item":"i",` + more + `}` }
	itemWith := func(more string) string { return with(`"type":"item",` + more) }
	long := strings.Repeat("x", consumer.MaxIDBytes+1)
	d := newDecoder(t, consumer.Options{RatingScale: "1,5", Weights: []string{"view=0"}})
	for _, c := range []struct {
		record string
		reason consumer.Reason
		says   string
	}{
		{``, consumer.ReasonMalformed, "not a JSON object"},
		{`ada,dune`, consumer.ReasonMalformed, "not a JSON object"},
		{`[{"item":"i"}]`, consumer.ReasonMalformed, "not a JSON object"},
		{`{"user":"u","item":"i"`, consumer.ReasonMalformed, "not closed"},
		{`{"user":"u","item":"i"} x`, consumer.ReasonMalformed, "byte 25"},
		{with(``), consumer.ReasonMalformed, "byte 24"},
		{with(`"value":NaN`), consumer.ReasonMalformed, "NaN"},
		{with(`"x":01`), consumer.ReasonMalformed, ""},
		{with(`"x":"\q"`), consumer.ReasonMalformed, ""},
		{with("\"x\":\"a\x1b[2J\""), consumer.ReasonMalformed, `\x1b`},
		{"\x00\x00\x00\x00\x01\x06ada\x08dune", consumer.ReasonSchemaRegistry, "Avro"},
		{"\x0a\x03ada\x12\x04dune", consumer.ReasonBinary, "Protobuf"},
		{with(`"x":"` + strings.Repeat("x", consumer.MaxRecordBytes) + `"`), consumer.ReasonTooLarge, "1048576"},
		{with(`"x":` + strings.Repeat("[", 64) + strings.Repeat("]", 64)), consumer.ReasonTooDeep, "64"},
		{`{"user":"u"}`, consumer.ReasonNoItem, "--field item="},
		{`{"type":"forget","item":"i"}`, consumer.ReasonNoUser, "user"},
		{`{"user":"` + long + `","item":"i"}`, consumer.ReasonBadID, "1024"},
		{"{\"user\":\"caf\xe9\",\"item\":\"i\",\"x\":1}", consumer.ReasonBadID, "UTF-8"},
		{`{"user":"\ud83d","item":"i"}`, consumer.ReasonBadID, "UTF-8"},
		{`{"user":{"id":1},"item":"i"}`, consumer.ReasonBadID, "--field user="},
		{`{"user":true,"item":"i"}`, consumer.ReasonBadID, "true or false"},
		{`{"user":1.2345e18,"item":"i"}`, consumer.ReasonBadID, "lost digits"},
		{with(`"type":"Share"`), consumer.ReasonUnknownType, "--weight share=1"},
		{with(`"type":"$(it's)"`), consumer.ReasonUnknownType, `--weight '$(it'\''s)=1'`},
		{with(`"type":["click"]`), consumer.ReasonBadType, "an array"},
		{with(`"type":"VIEW"`), consumer.ReasonIgnored, ""},
		{with(`"type":"rating"`), consumer.ReasonBadValue, "needs a value"},
		{with(`"value":"NaN"`), consumer.ReasonBadValue, "finite"},
		{with(`"value":"-Infinity"`), consumer.ReasonBadValue, "finite"},
		{with(`"value":1e999`), consumer.ReasonBadValue, "finite"},
		{with(`"value":1e30`), consumer.ReasonBadValue, "limit"},
		{with(`"value":true`), consumer.ReasonBadValue, ""},
		{with(`"value":"1,234"`), consumer.ReasonBadValue, "ambiguous"},
		{with(`"value":660`), consumer.ReasonOutOfScale, "--rating-scale 1,5"},
		{with(`"time":"29-01-2021 07:01"`), consumer.ReasonBadTime, "--time-format"},
		{with(`"time":"03-04-2021 07:01"`), consumer.ReasonBadTime, "RFC 3339"},
		{with(`"time":"2027-02-30T00:00:00Z"`), consumer.ReasonBadTime, ""},
		{with(`"time":"2027-01-02 10:00 PM"`), consumer.ReasonBadTime, ""},
		{with(`"time":"9999-12-31T00:00:00Z"`), consumer.ReasonBadTime, "2199"},
		{with(`"time":9999999999999999999`), consumer.ReasonBadTime, "2199"},
		{with(`"time":99999999999999999999999`), consumer.ReasonBadTime, ""},
		{with(`"time":"0001-01-01T00:00:00Z"`), consumer.ReasonBadTime, "1970"},
		{with(`"time":-5`), consumer.ReasonBadTime, ""},
		{itemWith(`"available":"maybe"`), consumer.ReasonBadItem, "true or false"},
		{itemWith(`"tags":[{}]`), consumer.ReasonBadItem, "an object"},
		{itemWith(`"tags":[` + strings.Repeat(`"a",`, consumer.MaxTags) + `"a"]`), consumer.ReasonBadItem, "256"},
		{itemWith(`"features":[` + strings.Repeat(`1,`, consumer.MaxFeatures) + `1]`), consumer.ReasonBadItem, "4096"},
		{itemWith(`"features":[1,null]`), consumer.ReasonBadValue, "finite"},
		{itemWith(`"title":"` + strings.Repeat(long, 4) + `"`), consumer.ReasonBadItem, "4096"},
		{itemWith(`"published":35025`), consumer.ReasonBadTime, "ambiguous"},
	} {
		r := d.Decode([]byte(c.record), 0, new(online.Event))
		if r == nil || r.Reason != c.reason || !strings.Contains(r.Message, c.says) {
			t.Errorf("%.80q: got %#v, want reason %s saying %q", c.record, r, c.reason, c.says)
		}
	}
	decode(t, d, with(`"x":`+strings.Repeat("[", 63)+strings.Repeat("]", 63)))
	decode(t, d, `{"user":"`+long[1:]+`","item":"i"}`)
	if r := d.Decode(nil, 0, new(online.Event)); r == nil || !r.Ignored() {
		t.Errorf("tombstone: got %v, want it ignored", r)
	}
}

func TestUnknownZoneIsNotGuessed(t *testing.T) {
	d := newDecoder(t, consumer.Options{TimeFormat: "%d.%m.%Y %H:%M %Z"})
	if r := d.Decode([]byte(`{"item":"i","time":"02.01.2027 10:00 PST"}`), 0, new(online.Event)); r == nil {
		t.Error("got an event, want a rejection")
	}
}

func TestEventIDs(t *testing.T) {
	d := newDecoder(t, consumer.Options{})
	id := func(text string) uint64 { return decode(t, d, `{"user":"u","item":"i","event_id":`+text+`}`).ID }
	if id(`12`) == 0 || id(`12`) != id(`"12"`) || id(`12`) == id(`13`) || id(`""`) != 0 || id(`null`) != 0 {
		t.Errorf(`got 12: %d, "12": %d, 13: %d, "": %d; want the first two equal, the third different and the last 0`,
			id(`12`), id(`"12"`), id(`13`), id(`""`))
	}
}

func TestEventsOutliveTheirRecords(t *testing.T) {
	d := newDecoder(t, consumer.Options{})
	events := make([]online.Event, 20_000)
	var record []byte
	for i := range events {
		record = fmt.Appendf(record[:0], `{"user":"user-%d","item":"\u00e9%[1]d"}`, i)
		if r := d.Decode(record, 0, &events[i]); r != nil {
			t.Fatal(r)
		}
	}
	for i, got := range events {
		if want := click(fmt.Sprint("user-", i), fmt.Sprint("é", i)); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestOrdinaryEventsAllocateNothing(t *testing.T) {
	d := newDecoder(t, consumer.Options{Fields: []string{"user=user,context.id"}, Weights: []string{"ping=0"}})
	var e online.Event
	for _, record := range []string{
		`{"user":"ada","item":"dune","type":"rating","value":4.125,"time":1798884000000,"event_id":"e1"}`,
		`{"context":{"id":"\u00e9"},"item":7,"type":"Purchase","time":"2027-01-02T10:00:00+05:30","x":["a\n"]}`,
		`{"type":"ping"}`,
	} {
		data := []byte(record)
		if got := testing.AllocsPerRun(1000, func() { _ = d.Decode(data, 0, &e) }); got != 0 {
			t.Errorf("%s: got %v allocations, want 0", record, got)
		}
	}
}

func TestValidateNamesTheFlag(t *testing.T) {
	if err := consumer.DefaultOptions().Validate(); err != nil {
		t.Errorf("defaults: %v", err)
	}
	for flag, cases := range map[string][]consumer.Options{
		"--weight":       {{Weights: []string{"share"}}, {Weights: []string{"a=NaN"}}, {Weights: []string{"a=1e6"}}, {Weights: []string{"forget=2"}}},
		"--rename-type":  {{Renames: []string{"a"}}, {Renames: []string{"a=b"}}, {Renames: []string{"like=cart", "cart=purchase"}}},
		"--default-type": {{DefaultTypes: []string{"orders=buy"}}, {DefaultTypes: []string{"orders="}}},
		"--exclude":      {{Exclude: []string{"buy"}}, {Exclude: []string{"none", "click"}}},
		"--field":        {{Fields: []string{"person=a"}}, {Fields: []string{"userId"}}, {Fields: []string{"user="}}},
		"--rating-scale": {{RatingScale: "5"}, {RatingScale: "5,1"}},
		"--time-format":  {{TimeFormat: "dd-MM-yyyy"}, {TimeFormat: "%Y %i"}},
	} {
		for _, opts := range cases {
			if err := opts.Validate(); err == nil || !strings.HasPrefix(err.Error(), flag) {
				t.Errorf("%+v: got %v, want an error about %s", opts, err, flag)
			}
		}
	}
}

package logfile_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may give another
	goleak.VerifyTestMain(m)
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.TempDir(), path)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, decoding consumer.Options, opts logfile.Options, paths ...string) *logfile.Log {
	t.Helper()
	log, err := logfile.Open(paths, decoding, opts)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func read(t testing.TB, text string, decoding consumer.Options, opts logfile.Options) ([]online.Event, logfile.Summary, error) {
	t.Helper()
	return open(t, decoding, opts, write(t, "log.csv", text)).ReadAll(t.Context())
}

// brief writes events as "user item type value seconds", separated by " / ".
func brief(events []online.Event) string {
	var all []string
	for _, e := range events {
		all = append(all, fmt.Sprintf("%s %s %s %g %d", e.User, e.Item, e.Type, e.Value, e.Time/1000))
	}
	return strings.Join(all, " / ")
}

func compressed(t *testing.T, text string, newWriter func(io.Writer) (io.WriteCloser, error)) string {
	t.Helper()
	var buffer bytes.Buffer
	w, err := newWriter(&buffer)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress")
	}
	return buffer.String()
}

func newGzip(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }
func newZstd(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }

const (
	header = "user,item,rating,time\n"
	rows   = "1,007,4.5,1798884000\n2,amélie,3,1798884060\n1,7,0,1798884120\n"
	clean  = header + rows
)

func TestFormsOfOneLog(t *testing.T) {
	const want = "1 007 rating 4.5 1798884000 / 2 amélie rating 3 1798884060 / 1 7 rating 0 1798884120"
	swap := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(swap(clean, ",", "\t", "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	isoTimes := func(text, format string) string {
		return swap(text, "1798884000", fmt.Sprintf(format, 0), "1798884060", fmt.Sprintf(format, 1), "1798884120", fmt.Sprintf(format, 2))
	}
	forms := map[string]string{
		"BOM and CRLF":         "\ufeff" + swap(clean, "\n", "\r\n"),
		"CR":                   swap(clean, "\n", "\r"),
		"no final line end":    strings.TrimSpace(clean),
		"UTF-16LE":             utf16(unicode.LittleEndian),
		"UTF-16BE":             utf16(unicode.BigEndian),
		"gzip":                 compressed(t, header, newGzip) + compressed(t, rows, newGzip),
		"zstd":                 compressed(t, clean, newZstd),
		"blank rows":           "\n" + swap(clean, "\n", "\n\n  \n,,,\n"),
		"title":                "User item ratings\n\n" + clean,
		"padded title":         "Export,,,\nMade,2027-01-02,,\n,,,\n" + clean,
		"title, no header":     "My ratings\n" + rows,
		"separator line":       "sep=;\n" + swap(clean, ",", ";"),
		"MovieLens names":      "userId,movieId,rating,timestamp\n" + rows,
		"other names":          "VISITORID, Product ID ,Stars,created_at\n" + rows,
		"typed names":          "user_id:token,item_id:token,rating:float,timestamp:float\n" + rows,
		"session":              "session_id,item_id,rating,ts\n" + rows,
		"user beats session":   "session_id,user_id,item_id,rating,ts\n" + swap("\n"+rows, "\n1", "\n9,1", "\n2", "\n9,2"),
		"other order":          "time,rating,item,user\n1798884000,4.5,007,1\n1798884060,3,amélie,2\n1798884120,0,7,1\n",
		"extra columns":        swap(header, "\n", ",a,b\n") + swap(rows, "\n", ",\"x, \"\"y\"\"\n1,2,3,4\",z\n"),
		"Latin-1 where unread": swap(header, "\n", ",note\n") + swap(rows, "\n", ",12\" caf\xe9\n"),
		"trailing separators":  header + swap(rows, "\n", ",\n"),
		"joined files":         header + rows[:21] + "\ufeff" + header + rows[21:],
		"unordered":            header + rows[21:] + rows[:21],
		"ids through floats":   header + swap("\n"+rows, "\n1,", "\n1.0,", "\n2,", "\n2.0,"),
		"ISO with a space":     isoTimes(clean, "2027-01-02 10:0%d:00"),
		"ISO, no header":       isoTimes(rows, "2027-01-02T10:0%d"),
		"padded, ISO":          isoTimes(swap(clean, ",", ", "), "2027-01-02 10:0%d:00"),
		"compact dates":        isoTimes(clean, "20270102100%d00"),
		"date and clock":       isoTimes("user,item,rating,date,time\n"+rows, "2027-01-02,10:0%d:00"),
		"spaces and ISO":       isoTimes(swap(rows, ",", " "), "2027-01-02 10:0%d:00"),
		"types, no header":     swap(rows, "007,", "007,rating,", "lie,", "lie,Rating,", ",7,", ",7,rating,"),
		"JSON Lines": `{"user":1,"item":"007","value":4.5,"time":1798884000}` + "\r\n\n" +
			`{"user":1,"item":7,"value":0,"time":1798884120}` + "\n" + `{"user":"2","item":"amélie","value":3,"time":1798884060}`,
	}
	for _, separator := range []string{",", ";", "\t", " ", "   ", "::", "|", ", "} {
		for name, text := range map[string]string{"header": clean, "no header": rows} {
			name = fmt.Sprintf("%q, %s", separator, name)
			forms[name] = swap(text, ",", separator)
			if separator != "::" {
				forms[name+", quoted"] = strings.TrimSuffix(`"`+swap(text, ",", `"`+separator+`"`, "\n", "\"\n\""), `"`)
			}
			if separator[0] != ',' {
				forms[name+", decimal commas"] = swap(text, ",", separator, ".", ",")
			}
		}
	}
	for name, text := range forms {
		if events, _, err := read(t, text, consumer.Options{}, logfile.Options{}); err != nil || brief(events) != want {
			t.Errorf("%s: %q\n got %s, %v\nwant %s", name, text, brief(events), err, want)
		}
	}
}

func TestTables(t *testing.T) {
	fields := func(f ...string) consumer.Options { return consumer.Options{Fields: f} }
	for _, c := range []struct {
		text string
		opts consumer.Options
		want string
	}{
		{"", consumer.Options{}, ""},
		{header, consumer.Options{}, ""},
		{"ada,dune\nbob,book\n", consumer.Options{}, "ada dune click 0 0 / bob book click 0 0"},
		{"user:1,item:2\nuser:3,item:4\n", consumer.Options{}, "user:1 item:2 click 0 0 / user:3 item:4 click 0 0"},
		{"# by hand, quickly\n#1,a\n,b\n2,c\n", consumer.Options{}, "#1 a click 0 0 /  b click 0 0 / 2 c click 0 0"},
		{"1\t2\t5\n", consumer.Options{}, "1 2 rating 5 0"},
		{"1,2,1798884000\n", consumer.Options{}, "1 2 click 0 1798884000"},
		{"user item type value time\n1 2 click  9\n", consumer.Options{}, "1 2 click 0 9"},
		{"user,item,rating\n,a,\nNULL,b,\\N\nNA,c,2\n", consumer.Options{}, " a click 0 0 /  b click 0 0 / NA c rating 2 0"},
		{"user,item\n7,1e3\n7.0,1.10\n\" 7\",\"a,b\"\n", consumer.Options{}, "7 1e3 click 0 0 / 7.0 1.10 click 0 0 /  7 a,b click 0 0"},
		{"user;item;rating\n1;2;4,125\n1;3;2,5\n", consumer.Options{}, "1 2 rating 4.125 0 / 1 3 rating 2.5 0"},
		{"timestamp,visitorid,event,itemid,transactionid\n5,1,addtocart,2,\n", consumer.Options{Renames: []string{"addtocart=cart"}}, "1 2 cart 0 5"},
		{"user,item\n1,2\n", consumer.Options{DefaultTypes: []string{"log=purchase"}}, "1 2 purchase 0 0"},
		{"user\nada\n", consumer.Options{DefaultTypes: []string{"*.csv=forget"}}, "ada  forget 0 0"},
		{"Kunde;Gast;Artikel;Note\n;g;a;2\nk;g;b;3\n", fields("user=kunde,gast", "item=Artikel", "value=note"), "g a rating 2 0 / k b rating 3 0"},
		{"a,u,5,9\n", fields("user=2", "item=1"), "u a rating 5 9"},
		{"user,item,time\n1,2,03-04-2021 07:01\n", consumer.Options{TimeFormat: "%d-%m-%Y %H:%M"}, "1 2 click 0 1617433260"},
	} {
		if events, _, err := read(t, c.text, c.opts, logfile.Options{}); err != nil || brief(events) != c.want {
			t.Errorf("%q:\n got %q, %v\nwant %q", c.text, brief(events), err, c.want)
		}
	}
}

func TestRefusalsNameFileLineAndCause(t *testing.T) {
	long := strings.Repeat("x", 3*consumer.MaxRecordBytes)
	zipped := compressed(t, header+strings.Repeat(rows, 9000), newGzip)
	for _, c := range []struct{ text, place, says string }{
		{"user,item,time\n1,2,29-01-2021 07:01\n", ", line 2", "--time-format"},
		{"user,item,time\n\n1,2,03-04-2021 07:01\n", ", line 3", "RFC 3339"},
		{"user,item,time\n1,2,45352.5\n", ", line 1", "--time-format excel"},
		{"user,item,time\n1,2,1.50683E+12\n", ", line 2", "lost digits"},
		{clean + "1.23457E+11,2,3,4\n", ", line 5", "lost digits"},
		{clean + "1,2,4,5,1798884120\n", ", line 5", "5 columns"},
		{"1,2\n" + rows, ", line 1", "2 of"},
		{"1\n" + rows, ", line 1", "1 of"},
		{clean + "1,2\n", ", line 5", "2 of"},
		{clean + "1,caf\xe9,3,4\n", ", line 5", "UTF-8"},
		{clean + "1,\"a\"b,3,4\n", ", line 5", "misplaced quote"},
		{clean + "1,\"a,3,4\n" + rows, ", line 5", "never closed"},
		{clean + "1,\"a\nb\",3,4\n1,2,NaN,4\n", ", line 7", "--skip-invalid"},
		{clean + "1,\"" + strings.Repeat("a\n", consumer.MaxRecordBytes), ", line 5", "limit"},
		{clean + long, ", line 5", "limit"},
		{long, "", "limit"},
		{"user;item;rating\n1;2;1,234\n", ", line 2", "ambiguous"},
		{"user;item;rating\n1;2;1,5\n1;2;1.234\n", ", line 3", "ambiguous"},
		{"1,2,1798884000,5\n", ", line 1", "--field time=3"},
		{"kunde,artikel\n1,2\n", ", line 1", "--field item="},
		{"who,item\nada,dune\n", ", line 1", "--field user="},
		{"user,movie_id,book_id\n1,2,3\n", ", line 1", "could both be the item"},
		{"user,item,type\n1,2,click\n1,2,buy\n1,2,fav\n1,3,buy\n", ", line 3", `"buy" (2), "fav" (1); accept them with --weight buy=1 --weight fav=1`},
		{"// note\n{\"item\":1}\n", ", line 1", "not a JSON object"},
		{`[{"user":1,"item":2}]`, "", "JSON array"},
		{"PAR1\x15\x04", "", "Parquet"},
		{"one\ntwo\n", "", "neither"},
		{zipped[:len(zipped)/2], "", "cut short"},
	} {
		_, _, err := read(t, c.text, consumer.Options{}, logfile.Options{})
		if err == nil || !strings.Contains(err.Error(), "log.csv"+c.place) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.60q: got %v, want log.csv%s and %q", c.text, err, c.place, c.says)
		}
	}
	_, _, err := read(t, clean, consumer.Options{Fields: []string{"time=when"}}, logfile.Options{})
	if err == nil || !strings.Contains(err.Error(), "--field time=when names no column") {
		t.Errorf("got %v, want a refusal of the unknown column", err)
	}
}

func TestBadRows(t *testing.T) {
	text := "user,item,type,note\n1,a,click,\n1,,click,\n" + strings.Repeat("x", 3*consumer.MaxRecordBytes) + "\n1,b,buy,\n1,\"c\"d,,\n1,e,view,\n1,f,like,\n"
	decoding := consumer.Options{Weights: []string{"view=0"}}

	events, summary, err := read(t, text, decoding, logfile.Options{SkipInvalid: true})
	if want := "1 a click 0 0 / 1 f like 0 0"; err != nil || brief(events) != want || summary.Rejected != 4 || summary.Ignored != 1 {
		t.Fatalf("got %s, %+v and %v, want %s with 4 rejected and 1 ignored", brief(events), summary, err, want)
	}
	warnings := strings.Join(summary.Warnings(), "\n")
	for _, want := range []string{"skipped 4 invalid rows", "line 6", "--weight buy=1", "columns not read (--field names one): note"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("got warnings %q, want %q in them", warnings, want)
		}
	}

	events, _, err = read(t, text, decoding, logfile.Options{KeepOrder: true})
	if r, ok := errors.AsType[*consumer.Rejection](err); !ok || r.Place.Line != 3 || len(events) != 1 {
		t.Errorf("got %d events and %v, want the one before a rejection at line 3", len(events), err)
	}

	_, _, err = read(t, `{"userId":1,"movieId":2}`, decoding, logfile.Options{SkipInvalid: true})
	if err == nil || !strings.Contains(err.Error(), "--field item=") {
		t.Errorf("with no good row: got %v, want the cause", err)
	}
}

func TestUnreadKeysAreSuggested(t *testing.T) {
	_, summary, err := read(t, `{"userId":1,"item":2,"rating":4,"time":5,"ts":6,"page":"x"}`, consumer.Options{}, logfile.Options{})
	got := summary.Warnings()
	if err != nil || len(got) != 2 || !strings.Contains(got[0], "no event has a user") || !strings.HasSuffix(got[1], "add --field user=userId --field value=rating") {
		t.Errorf("got %q and %v, want the diagnosis and flags for user and value", got, err)
	}

	const want = "add --field user=userId --field item=productId"
	_, _, err = read(t, `{"userId":1,"productId":2}`, consumer.Options{}, logfile.Options{})
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("without an item: got %v, want %q", err, want)
	}
}

func TestCatalogues(t *testing.T) {
	full := online.Details{
		Title: new(`Dune, "Part One"`), Tags: []string{"sci-fi", "epic"}, Features: []float32{0.5, 2},
		Available: new(false), Published: new(int64(1609459200000)),
	}
	short := online.Details{Title: new("Dune"), Tags: []string{"sci-fi", "epic"}}
	for _, c := range []struct {
		text   string
		fields []string
		want   online.Details
	}{
		{"movieId,title,genres\n007,Dune,sci-fi|epic\n", nil, short},
		{"007::Dune::sci-fi|epic\n", nil, short},
		{"id,type,name,categories\n007,film,Dune,\"['sci-fi', 'epic']\"\n", []string{"user=context.id", "item=properties.sku"}, short},
		{"id,title,tags\n007,Dune,\"[\"\"sci-fi\"\",\"\"epic\"\"]\"\n", nil, short},
		{`{"id":"007","name":"Dune","genres":["sci-fi","epic"]}`, nil, short},
		{`{"type":"item","item":"007","title":"Dune","tags":"sci-fi, epic"}`, []string{"item=properties.sku"}, short},
		{"id,title,tags,available\n007,,,\n", nil, online.Details{}},
		{"ID\n007\n", nil, online.Details{}},
		{"item_id;f10;f2;Title;Tags;Availability;Published At\n007;2;0,5;\"Dune, \"\"Part One\"\"\";sci-fi, epic;out of stock;2021-01-01\n", nil, full},
		{"sku,title,tags,in_stock,year,a,b\n007,\"Dune, \"\"Part One\"\"\",sci-fi;epic,0,2021,0.5,2\n", []string{"published=year", "features=a,b"}, full},
	} {
		got, _, err := logfile.ReadItems(t.Context(), write(t, "items", c.text), consumer.Options{Fields: c.fields}, logfile.Options{})
		want := []online.Event{{Item: "007", Type: "item", Kind: online.ItemUpdate, Details: &c.want}}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v and %v, want %s", c.text, got, err, consumer.AppendJSON(nil, &want[0]))
		}
	}
	for text, says := range map[string]string{
		"1,Dune,epic\n":                          "no header",
		"id,title,f0,f1\n1,Dune,,2\n":            "feature 1 is missing",
		"id,title,f0\n1,Dune,2\nTotal,,2\n":      "totals",
		`{"user":"u","item":"i","type":"click"}`: "click event",
	} {
		if _, _, err := logfile.ReadItems(t.Context(), write(t, "items", text), consumer.Options{}, logfile.Options{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", text, err, says)
		}
	}
}

func TestPublishedFiles(t *testing.T) {
	data := os.Getenv("FRESHET_DATA")
	if data == "" {
		t.Skip("set FRESHET_DATA to the folder of public data sets")
	}
	load := func(name string) []online.Event {
		events, _, err := open(t, consumer.Options{}, logfile.Options{}, filepath.Join(data, name)).ReadAll(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return events
	}
	for published, stream := range map[string]string{"ml-100k/u.data": "streams/ml-100k.csv", "movietweetings/ratings.dat": "streams/movietweetings.csv"} {
		if got := load(published); len(got) != 100_000 || !reflect.DeepEqual(got, load(stream)) {
			t.Errorf("%s: got %d events, want the 100000 of %s in their order", published, len(got), stream)
		}
	}
	users := map[string]bool{}
	for _, e := range load("mars") {
		users[e.User] = true
	}
	if len(users) != 3007 {
		t.Errorf("mars: got %d users, want 3007", len(users))
	}
	if got := load("ml-1m/test.tsv.gz"); len(got) != 200_041 || got[0].Kind != online.Rating {
		t.Errorf("ml-1m: got %d events like %+v, want 200041 ratings", len(got), got[0])
	}
}

package logfile_test

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
)

// timedLog has a row for each time, whose item is its position. 0 leaves the time out.
func timedLog(times []int) string {
	text := []byte("user,item,time\n")
	for i, time := range times {
		if text = fmt.Appendf(text, "u,%d,", i); time > 0 {
			text = strconv.AppendInt(text, int64(time), 10)
		}
		text = append(text, '\n')
	}
	return string(text)
}

// wantedOrder gives the positions of a timedLog as they must be delivered.
func wantedOrder(times []int) []int {
	keys, order, latest := slices.Clone(times), make([]int, len(times)), 0
	for i, time := range times {
		latest = max(latest, time)
		keys[i], order[i] = cmp.Or(time, latest), i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(keys[a]-keys[b], a-b) })
	return order
}

func positions(order []int, events []online.Event) []int {
	for _, e := range events {
		position, _ := strconv.Atoi(e.Item)
		order = append(order, position)
	}
	return order
}

func TestSmallLogsAreSortedStably(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		times := rapid.SliceOf(rapid.IntRange(0, 6)).Draw(rt, "times")
		opts := logfile.Options{Stdin: strings.NewReader(timedLog(times))}
		events, summary, err := open(t, consumer.Options{}, opts, "-").ReadAll(t.Context())
		got, want := positions(nil, events), wantedOrder(times)
		if err != nil || !slices.Equal(got, want) || summary.Sorted == slices.IsSorted(want) {
			rt.Fatalf("got %v, sorted %v and %v, want %v", got, summary.Sorted, err, want)
		}
	})
}

func TestLargeLogs(t *testing.T) {
	const overOneRun = 280_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name       string
		events     int
		time       func(i int) int
		stdin      bool
		startOvers int
	}{
		{"ordered", 50_000, func(i int) int { return 1 + i/3 }, false, 0},
		{"one late event", 50_000, func(i int) int { return 1 + i%49_999 }, false, 1},
		{"one late event on standard input", 50_000, func(i int) int { return 1 + i%49_999 }, true, 0},
		{"ordered on standard input", overOneRun, func(i int) int { return 1 + i/3 }, true, 0},
		{"shuffled", overOneRun, func(int) int { return random.IntN(500) }, false, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			times := make([]int, c.events)
			for i := range times {
				times[i] = c.time(i)
			}
			text, path := timedLog(times), "-"
			if !c.stdin {
				path = write(t, "log.csv", text)
			}
			temporary := t.TempDir()
			t.Setenv("TMPDIR", temporary)
			log := open(t, consumer.Options{}, logfile.Options{Stdin: strings.NewReader(text)}, path)
			var got []int
			startOvers := 0
			summary, err := log.Read(t.Context(),
				func(batch []online.Event) error { got = positions(got, batch); return nil },
				func() error { got = nil; startOvers++; return nil })
			if err != nil || !slices.Equal(got, wantedOrder(times)) || startOvers != c.startOvers {
				t.Fatalf("got %d events, %d fresh starts and %v, want %d in order and %d", len(got), startOvers, err, c.events, c.startOvers)
			}
			if summary.Accepted != int64(c.events) || summary.First != 1000 || summary.Last != int64(slices.Max(times))*1000 {
				t.Errorf("got summary %+v, want %d events from 1 s to %d s", summary, c.events, slices.Max(times))
			}
			if done, total := log.Progress(); done != int64(len(text)) || (total == done) == c.stdin {
				t.Errorf("got progress %d of %d, want %d, with a total only for a file", done, total, len(text))
			}
			if left, _ := os.ReadDir(temporary); len(left) > 0 {
				t.Errorf("got temporary files %v, want none", left)
			}
		})
	}
}

func TestAnOrderedLogIsStreamed(t *testing.T) {
	log := open(t, consumer.Options{}, logfile.Options{}, write(t, "log", header+strings.Repeat("u,i,4,5\n", 200_000)))
	enough := errors.New("enough")
	_, err := log.Read(t.Context(), func([]online.Event) error { return enough }, func() error { return nil })
	if done, total := log.Progress(); !errors.Is(err, enough) || done > total/2 {
		t.Errorf("got %v after %d of %d bytes, want the caller's error, and the first batch before half", err, done, total)
	}
}

func TestEventsSurviveTheTemporaryFile(t *testing.T) {
	special := write(t, "a.jsonl", `{"user":"é","item":"i","type":"dislike","event_id":"e","time":7}
{"user":"u","item":"i","value":4.5,"time":8}
{"type":"item","item":"i","title":"","tags":[],"features":[0.1],"available":false,"published":"1965-08-01"}
{"type":"forget","user":"u","time":9}`)
	filler := write(t, "b.csv", "user,item,time\n"+strings.Repeat("u,i,5\n", 270_000))
	decoding := consumer.Options{Exclude: []string{"rating"}}
	want, _, err := open(t, decoding, logfile.Options{}, special).ReadAll(t.Context())
	got, _, err2 := open(t, decoding, logfile.Options{}, special, filler).ReadAll(t.Context())
	if err = errors.Join(err, err2); err != nil || !reflect.DeepEqual(got[270_000:], want) {
		t.Errorf("got %v and %v, want %v", got[max(0, len(got)-4):], err, want)
	}

	t.Setenv("TMPDIR", filepath.Join(filler, "missing"))
	if _, _, err := open(t, decoding, logfile.Options{}, special, filler).ReadAll(t.Context()); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("without a temporary folder: got %v, want an error that names TMPDIR", err)
	}
}

func TestFolders(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"part-2.csv": "user,item,time\nu,0,1\nu,2,5\n", "part-10.jsonl": `{"user":"u","item":3,"time":5}`, "sub/x.tsv": "u\t1\t4\t2\n",
		"_SUCCESS": "", "README.md": "About", ".part-2.csv.crc": "\x00",
	} {
		write(t, filepath.Join(folder, name), text)
	}
	for keep, want := range map[bool][]int{false: {0, 1, 2, 3}, true: {0, 2, 3, 1}} {
		events, summary, err := open(t, consumer.Options{}, logfile.Options{KeepOrder: keep}, folder).ReadAll(t.Context())
		if got := positions(nil, events); err != nil || !slices.Equal(got, want) || len(summary.Files) != 3 {
			t.Errorf("KeepOrder %v: got %v from %v and %v, want %v", keep, got, summary.Files, err, want)
		}
	}
	for _, paths := range [][]string{nil, {t.TempDir()}, {filepath.Join(folder, "missing")}} {
		if _, err := logfile.Open(paths, consumer.Options{}, logfile.Options{}); err == nil {
			t.Errorf("%v: got a log, want an error", paths)
		}
	}
}

func TestAPipeIsReadAsItComes(t *testing.T) {
	reader, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	go func() { _, _ = io.WriteString(writer, `{"user":"u","item":"i"}`+"\n") }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	log := open(t, consumer.Options{}, logfile.Options{KeepOrder: true, Stdin: reader}, "-")
	if _, err := log.Read(ctx, func([]online.Event) error { cancel(); return nil }, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the event and then the cancellation, with the pipe still open", err)
	}
}

func TestRowsAgreeWithEncodingCSV(t *testing.T) {
	id := rapid.StringMatching(`[a-c"é,;|][a-c"é,;| \t\n]{0,90}[a-c"é,;|]`)
	rapid.Check(t, func(rt *rapid.T) {
		table := rapid.SliceOfN(rapid.SliceOfN(id, 2, 2), 1, 8).Draw(rt, "rows")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t |")).Draw(rt, "separator"), rapid.Bool().Draw(rt, "CRLF")
		if err := w.WriteAll(append([][]string{{"user", "item"}}, table...)); err != nil {
			rt.Fatal(err)
		}
		events, _, err := open(t, consumer.Options{}, logfile.Options{Stdin: strings.NewReader(text.String())}, "-").ReadAll(t.Context())
		var got [][]string
		for _, e := range events {
			got = append(got, []string{e.User, e.Item})
		}
		if err != nil || !reflect.DeepEqual(got, table) {
			rt.Fatalf("%q: got %q and %v", text.String(), got, err)
		}
	})
}

// FuzzRead checks that any bytes give an error or events that are counted, in time order.
func FuzzRead(f *testing.F) {
	for _, text := range []string{clean, rows, "Title\nuser;item;date;time\n\"a\nb\";2;2027-01-02;10:00\n", "type,item,tags,features\nitem,1,\"['a']\",1 2\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		opts := logfile.Options{SkipInvalid: true, Stdin: strings.NewReader(text)}
		events, summary, err := open(t, consumer.Options{}, opts, "-").ReadAll(t.Context())
		timed := slices.DeleteFunc(slices.Clone(events), func(e online.Event) bool { return e.Time == 0 })
		inOrder := slices.IsSortedFunc(timed, func(a, b online.Event) int { return cmp.Compare(a.Time, b.Time) })
		if err == nil && (summary.Accepted != int64(len(events)) || !inOrder) {
			t.Errorf("got %v with summary %+v", events, summary)
		}
	})
}

package modeltest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/freshet/online"
)

// Commit takes a cut, commits it and returns its chunks.
func Commit(t testing.TB, e *online.Engine, opts online.CutOptions) [][]byte {
	t.Helper()
	cut := e.Cut(opts)
	defer cut.Commit()
	return Encode(t, cut)
}

// Encode returns the chunks of a cut.
func Encode(t testing.TB, cut *online.Cut) (chunks [][]byte) {
	t.Helper()
	if err := cut.Encode(func(c online.Chunk) error {
		chunks = append(chunks, bytes.Clone(c.Data))
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return chunks
}

// Load loads chunks in order.
func Load(t testing.TB, e *online.Engine, chunks [][]byte, keep func(string) bool) {
	t.Helper()
	for _, chunk := range chunks {
		if err := e.Load(chunk, keep); err != nil {
			t.Fatal(err)
		}
	}
}

// Answers writes out all that an engine answers, to the last bit, so that two engines can be compared.
func Answers(e *online.Engine) []string {
	lines := []string{fmt.Sprintf("%+v, %d items", e.Counts(), e.ItemCount())}
	items := slices.Sorted(slices.Values(e.ItemIDs()))
	for _, user := range slices.Sorted(e.Users()) {
		history, _ := e.History(user)
		var line strings.Builder
		for _, h := range history {
			fmt.Fprint(&line, h.Item, " ", h.Weight, h.Time, h.Had, " ")
			if h.Rating != nil {
				fmt.Fprint(&line, *h.Rating, " ")
			}
		}
		predictions, _ := e.Predict(user, items[:min(len(items), 12)]...)
		lines = append(lines, "history of "+user+": "+line.String(),
			fmt.Sprint("predictions for ", user, ": ", predictions),
			fmt.Sprint("list of ", user, ": ", e.Recommend(online.Request{User: user, N: 10})))
	}
	return append(lines, ItemAnswers(e)...)
}

// ItemAnswers is the part of Answers that does not depend on which users an engine holds.
func ItemAnswers(e *online.Engine) []string {
	lines := []string{fmt.Sprint("popular: ", e.Popular(10))}
	for _, item := range slices.Sorted(slices.Values(e.ItemIDs())) {
		info, _ := e.Item(item)
		vector, bias, _ := e.ItemVector(item)
		lines = append(lines, fmt.Sprint("item ", item, ": ", info.Events, info.Tags, info.Eligible, bias, vector))
	}
	return lines
}

// Same fails the test at the first line that differs.
func Same(t testing.TB, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("answers differ\n got %s\nwant %s", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d answers, want %d", len(got), len(want))
	}
}

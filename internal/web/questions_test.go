package web_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online"
)

func TestRecommendations(t *testing.T) {
	s := newRig(t, 1).start().learnSample(2000)
	engine, _ := s.worker.Engine()
	films := s.sample.Films()

	whole := s.recommend("user", "ada")
	for i, want := range engine.Recommend(online.Request{User: "ada", N: 20}).Items {
		same(t, "item of the list", whole.Items[i].Scored, want)
	}
	if whole.Fallback || whole.Source != "live" || len(whole.Items) != 20 || whole.Items[0].Title == "" {
		t.Errorf("got %+v, want 20 titled items from the live model", whole)
	}
	ids := whole.ids()
	same(t, "a page", s.recommend("user", "ada", "count", "3", "offset", "2").ids(), ids[2:5])

	if got := s.recommend("user", "ada", "count", "2", "exclude", ids[0]).ids(); len(got) != 2 || slices.Contains(got, ids[0]) {
		t.Errorf("got %v, want two items other than %s", got, ids[0])
	}
	genre := films[len(films)-1].Genre
	tagged := s.recommend("user", "ada", "count", "5", "tag", genre)
	same(t, "tagged items", len(tagged.Items), 5)
	for _, item := range tagged.Items {
		same(t, "tag of "+item.ID, slices.Contains(item.Tags, genre), true)
	}

	stranger := s.recommend("user", "stranger")
	same(t, "an unknown user's fallback", stranger.Fallback, true)
	same(t, "the list of nobody", s.recommend(), stranger)
	visitor := s.recommend("session", stranger.Items[0].ID, "session", stranger.Items[1].ID)
	if got := visitor.ids(); visitor.Fallback || len(got) != 20 || slices.Contains(got, stranger.Items[0].ID) {
		t.Errorf("got %+v, want a list of the session's own, without its items", visitor)
	}

	explained := s.recommend("user", "ada", "count", "1", "explain", "true").Items[0]
	full := decoded[online.Explanation](s.get("/v1/explanation", "user", "ada", "item", explained.ID))
	same(t, "reasons", explained.Reasons, full.Reasons[:min(3, len(full.Reasons))])

	// Pages of any size are parts of one list, which is best first and has each item once.
	long := s.recommend("user", "ada", "count", "1000")
	same(t, "items in the longest list", len(slices.Compact(slices.Sorted(slices.Values(long.ids())))), len(films)-s.history("ada").Total)
	for i := 1; i < len(long.Items); i++ {
		if long.Items[i].Score > long.Items[i-1].Score {
			t.Fatalf("item %d scores above the one before", i)
		}
	}
	var paged []string
	for offset := 0; offset < len(films); offset += 35 {
		paged = append(paged, s.recommend("user", "ada", "count", "35", "offset", strconv.Itoa(offset)).ids()...)
	}
	same(t, "all pages", paged, long.ids())

	s.learn(online.Event{User: "ada", Item: ids[0]})
	same(t, "a clicked item is still listed", slices.Contains(s.recommend("user", "ada").ids(), ids[0]), false)
}

func TestSimilarPredictionsAndHistory(t *testing.T) {
	s := newRig(t, 1).start()
	s.learn(online.Event{User: "cy", Item: "first"})
	s.get("/v1/predictions", "user", "cy", "item", "first").want(http.StatusConflict, "no rating")
	s.learnSample(1000)
	engine, _ := s.worker.Engine()
	a, b := s.sample.Films()[0].ID, s.sample.Films()[1].ID

	want, _ := engine.Similar(a, 4)
	similar := decoded[list](s.get("/v1/similar", "item", a, "count", "4"))
	same(t, "similar items", len(similar.Items), 4)
	for i, item := range similar.Items {
		same(t, "similar item", item.Scored, want[i])
	}
	s.get("/v1/similar", "item", "none").want(http.StatusNotFound, "none")
	s.get("/v1/explanation", "user", "ada", "item", "none").want(http.StatusNotFound, "none")
	s.get("/v1/explanation", "user", "ada", "item", a).want(http.StatusOK, "has had it")

	type batch struct {
		Predictions []online.Prediction
		Fallback    bool
	}
	for user, unknown := range map[string]bool{"ada": false, "stranger": true} {
		got := decoded[batch](s.get("/v1/predictions", "user", user, "item", b, "item", "none", "item", a))
		same(t, "predictions", got, batch{must(engine.Predict(user, b, "none", a)), unknown})
	}

	h := s.history("ada")
	if !h.Known || h.Items[0].Item != b || h.Items[1].Item != a || *h.Items[1].Rating != 5 {
		t.Errorf("got %+v, want the click on %s and then the rating of %s", h, b, a)
	}
	second := decoded[history](s.get("/v1/history", "user", "ada", "count", "1", "offset", "1"))
	same(t, "a page of history", []any{len(second.Items), second.Items[0].Item, second.Total}, []any{1, a, h.Total})
	same(t, "an unknown user's history", s.history("stranger"), history{Source: "live"})
}

func TestAnyTextIsAnID(t *testing.T) {
	s := newRig(t, 1).start()
	ids := []string{"a/b", "..", "a b", "100%", "%2F", "a+b&c=d;e#f?", "é😀", `<b>"\`, "007", "7", strings.Repeat("/", 1024)}
	drawn := rapid.StringMatching(`[!-~é][ -~é]{2,12}[!-~]`)
	for seed := range 20 {
		ids = append(ids, drawn.Example(seed))
	}
	var events []online.Event
	for _, id := range ids {
		events = append(events, online.Event{User: id, Item: id})
	}
	s.learn(events...)
	for _, id := range ids {
		if h := s.history(id); len(h.Items) != 1 || h.Items[0].Item != id {
			t.Errorf("history of %q: got %+v, want that one item", id, h)
		}
		same(t, "fallback for "+id, s.recommend("user", id).Fallback, false)
		s.get("/v1/similar", "item", id).want(http.StatusOK)
	}
}

func TestBadRequestsNameTheCause(t *testing.T) {
	s := newRig(t, 1).serve()
	for target, want := range map[string]string{
		"/v1/recommendations?count=0":                              "from 1 to 1000",
		"/v1/recommendations?count=1001":                           "from 1 to 1000",
		"/v1/recommendations?count=ten":                            "whole number",
		"/v1/recommendations?offset=-1":                            "offset",
		"/v1/recommendations?offset=990&count=20":                  "ends at 1000",
		"/v1/recommendations?userid=ada":                           "takes user, session",
		"/v1/recommendations?user=a&user=b":                        "once",
		"/v1/recommendations?user=100%":                            "percent-encode",
		"/v1/recommendations?user=%ff":                             "UTF-8",
		"/v1/recommendations?user=a&explain=yes":                   "true or false",
		"/v1/recommendations?user=a&explain=true&count=101":        "at most 100",
		"/v1/recommendations?user=" + strings.Repeat("a", 1025):    "1024 bytes",
		"/v1/predictions?user=a" + strings.Repeat("&item=b", 1001): "the limit is 1000",
		"/v1/predictions?user=a":                                   "item is missing",
		"/v1/history":                                              "user is missing",
	} {
		s.do(http.MethodGet, target, nil).want(http.StatusBadRequest, want)
	}
	s.get("/v1/nothing").want(http.StatusNotFound, "openapi.yaml")
	s.get("/dashboard/nothing.js").want(http.StatusNotFound)
	same(t, "Allow", s.get("/v1/events").want(http.StatusMethodNotAllowed).header.Get("Allow"), http.MethodPost)
	s.get("/v1/recommendations", "user", "ada").want(http.StatusServiceUnavailable, "no checkpoint")
}

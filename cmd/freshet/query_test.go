package main

import (
	"slices"
	"strings"
	"testing"

	"example.com/freshet/internal/sample"
)

func TestRedisAndALogGiveTheSameAnswers(t *testing.T) {
	s := newShell(t).withRedis()
	s.fail("recommend ada", "no checkpoint")
	s.writeLog("log.jsonl", films(600))
	s.writeCatalog("items.jsonl")
	s.run("replay log.jsonl --items items.jsonl --factors 8 --epochs 2")
	const fromLog = " --log log.jsonl --items items.jsonl --factors 8 --epochs 2"
	for _, line := range []string{
		"recommend " + lastUser, "recommend -n 30 " + lastUser, "recommend --tag horror " + lastUser, "recommend stranger",
		"recommend --session deep-ocean,deep-reef", "similar deep-ocean", "similar deep-ocean -n 3",
	} {
		wantItems(t, line, answer[list](s, line), answer[list](s, line+fromLog).ids())
	}
	for _, command := range []string{"predict", "explain"} {
		line := command + " " + lastUser + " deep-ocean"
		wantEqual(t, line, s.run(line), s.run(line+fromLog))
	}
	s.fail("predict a b --factors 9", "--factors=8", "freshet replay --factors=9")
}

func TestRecommendTakesCountsTagsAndExclusions(t *testing.T) {
	s := newShell(t).withRedis()
	s.writeLog("log.jsonl", films(600))
	s.writeCatalog("items.jsonl")
	s.run("replay log.jsonl --items items.jsonl")
	wantEqual(t, "events, without the catalogue's", answer[state](s, "status").Checkpoint.Events, 600)
	all := answer[list](s, "recommend "+lastUser)
	wantEqual(t, "items", len(all.Items), 20)
	wantEqual(t, "fallback", all.Fallback, false)
	wantItems(t, "-n 3", answer[list](s, "recommend -n 3 "+lastUser), all.ids()[:3])

	rest := answer[list](s, "recommend "+lastUser+" -n 2 --exclude-items "+all.ids()[0]).ids()
	if len(rest) != 2 || slices.Contains(rest, all.ids()[0]) {
		t.Errorf("without %s: got %v, want 2 other items", all.ids()[0], rest)
	}
	tagged := answer[list](s, "recommend "+lastUser+" -n 5 --tag western").ids()
	for _, film := range sample.New(1).Films() {
		if slices.Contains(tagged, film.ID) {
			wantEqual(t, film.ID, film.Genre, "western")
		}
	}
	wantEqual(t, "tagged items", len(tagged), 5)

	s.run("recommend stranger", "fallback")
	s.run("recommend stranger --tag western --json", `"fallback":true`)
	s.run("recommend --session deep-ocean --json", `"fallback":false`)
	s.run("predict stranger deep-ocean", "stranger is unknown")
	s.run("explain "+lastUser+" "+all.ids()[0], "because you had")
}

func TestTextbookPredictionsMatchTheWorkedExample(t *testing.T) {
	path, s := data(t)+"/worked-example.csv", newShell(t)
	for model, want := range map[string][2]string{
		"item-knn": {"-1.1255", "0.1525"}, "user-knn": {"3.9469", "1.7747"},
		"slope-one": {"2.8333", "1.1667"}, "weighted-slope-one": {"3.1667", "1.5000"},
	} {
		for i, user := range []string{"User1", "User3"} {
			wantEqual(t, model+" "+user, s.run("predict "+user+" Item2 --textbook --model "+model+" --log "+path), want[i]+"\n")
		}
	}
}

func TestIDsCannotControlTheTerminal(t *testing.T) {
	s := newShell(t)
	s.stdin = `{"user":196,"item":"x"}` + "\n" + `{"type":"item","item":"y","title":"\u001b[2J"}` + "\n" + `{"user":2,"item":"y"}`
	if got := s.run("recommend 196 --log -", " 1  y"); strings.Contains(got, "\x1b") || strings.Contains(got, "fallback") {
		t.Errorf("got %q, want a personal list without control characters", got)
	}
}

func TestACatalogueAloneHasSimilarItems(t *testing.T) {
	s := newShell(t).withRedis()
	s.write("items.jsonl", `{"type":"item","item":"dune","tags":["sci-fi"]}
{"type":"item","item":"emma","tags":["romance"]}
{"type":"item","item":"solaris","tags":["sci-fi"]}
`)
	for _, model := range []string{"blend", "content", "item-knn"} {
		wantItems(t, model, answer[list](s, "similar dune -n 1 --log items.jsonl --model "+model), []string{"solaris"})
	}
	s.fail("replay items.jsonl", "no clicks or ratings")
}

func TestAnItemNewerThanTheCheckpointIsNotDenied(t *testing.T) {
	s := newShell(t).withRedis()
	s.write("clicks.csv", "user,item\na,x\nb,y\n")
	s.run("replay clicks.csv")
	for _, line := range []string{"explain a z", "similar z", "predict a x"} {
		s.fail(line, "as of the latest checkpoint")
	}
}

func TestRequestsRankAsTheWorkerDoes(t *testing.T) {
	s := newShell(t).withRedis().withKafka()
	s.write("clicks.csv", "user,item\na,tea\na,postage\nb,tea\nb,mug\nc,tea\n")
	s.write("items.csv", "item,title\ntea,Tea\nmug,Mug\n")
	s.run("send clicks.csv --partitions 1")
	stop := s.startWorker("--items items.csv --catalog-only")
	s.await("a worker and its checkpoint", func(st state) bool { return st.Checkpoint.Events == 5 && len(st.Workers) == 1 })
	for _, line := range []string{"recommend c -n 5", "recommend --session tea", "similar tea -n 5"} {
		wantItems(t, line, answer[list](s, line), []string{"mug"})
	}
	wantEqual(t, "items when the flag says otherwise", len(answer[list](s, "recommend c --catalog-only=false").Items), 2)
	stop()
}

func TestTheDefaultModelRanksAlikeOnAnyScale(t *testing.T) {
	s := newShell(t)
	events := films(1500)
	s.writeLog("stars.jsonl", events)
	for i := range events {
		events[i].Value /= 5
	}
	s.writeLog("fifths.jsonl", events)
	for _, epochs := range []string{"1", "auto"} {
		ask := "recommend " + lastUser + " -n 10 --epochs " + epochs + " --log "
		wantItems(t, "with epochs "+epochs, answer[list](s, ask+"fifths.jsonl"), answer[list](s, ask+"stars.jsonl").ids())
	}
}

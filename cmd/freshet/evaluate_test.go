package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"example.com/freshet/online"
)

type measures struct {
	Model                     string
	Events, Scored            int
	RMSE, MAE, NDCG, Coverage *float64
	HitRate                   *float64 `json:"hit_rate"`
	Models                    []measures
}

func (s *shell) readCSV(name string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(s.read(name))).ReadAll()
	if err != nil {
		s.t.Fatal(err)
	}
	return rows
}

func TestEvaluateComparesModelsWithPopularity(t *testing.T) {
	s := newShell(t)
	s.writeLog("log.jsonl", films(600))
	got := answer[measures](s, "evaluate log.jsonl --model blend,baseline --plot curves.svg")
	wantEqual(t, "events", got.Events, 600)
	if len(got.Models) != 3 || got.Models[2].Model != "popularity" || *got.HitRate <= *got.Models[2].HitRate {
		t.Errorf("got %+v, want three rows, and more than popularity's hit rate in the first", got)
	}
	wantText(t, "chart", s.read("curves.svg"), "RMSE", "hit rate", "popularity")

	s.stdin = "user,item\na,x\nb,y\nb,x\n"
	s.run("evaluate - --json", `"events":3`, `"rmse":null`, `"mae":null`, `"hit_rate":1`, `"ndcg":1`, `"coverage":0.5`)
}

func TestPredictionsGiveTheMeasuresThatWereReported(t *testing.T) {
	s := newShell(t)
	s.writeLog("log.jsonl", films(600))
	got := answer[measures](s, "evaluate log.jsonl --sample 50 --predictions rows.csv")
	rows := s.readCSV("rows.csv")
	wantEqual(t, "header", strings.Join(rows[0], ","), "user,item,value,predicted,rank")
	var ratings, squares, ranked, hits float64
	for _, row := range rows[1:] {
		value, _ := strconv.ParseFloat(row[2], 64)
		if predicted, err := strconv.ParseFloat(row[3], 64); err == nil {
			ratings, squares = ratings+1, squares+(value-predicted)*(value-predicted)
		}
		if rank, err := strconv.Atoi(row[4]); err == nil {
			if ranked++; rank <= 10 {
				hits++
			}
		}
	}
	wantEqual(t, "rows with a rank", int(ranked), got.Scored)
	wantEqual(t, "hit rate", hits/ranked, *got.HitRate)
	wantEqual(t, "rmse", fmt.Sprintf("%.5f", math.Sqrt(squares/ratings)), fmt.Sprintf("%.5f", *got.RMSE))
}

func TestIDsInPredictionsAreNoFormulas(t *testing.T) {
	s := newShell(t)
	ids := [][2]string{{"007", "007"}, {"-5", "-5"}, {`a,"b"`, `a,"b"`}, {"=1+1", "'=1+1"}, {"@x", "'@x"}, {"-2+3", "'-2+3"}}
	var events []online.Event
	for _, id := range ids {
		events = append(events, online.Event{User: id[0], Item: id[0], Kind: online.Rating, Value: 3})
	}
	s.writeLog("log.jsonl", events)
	s.run("evaluate log.jsonl --predictions rows.csv")
	rows := s.readCSV("rows.csv")
	for i, id := range ids {
		wantEqual(t, "user and item", [2]string(rows[i+1]), [2]string{id[1], id[1]})
	}
}

func TestHeldOutEvaluationTrainsAsReplayDoes(t *testing.T) {
	s := newShell(t).withRedis()
	s.writeLog("train.jsonl", films(600))
	s.write("test.csv", "user,item,rating\n"+lastUser+",deep-ocean,5\nnobody,nothing,1\n")
	s.run("evaluate train.jsonl --test test.csv --model svdpp --predictions rows.csv --json", `"events":2`, `"hit_rate":null`)
	s.run("replay train.jsonl --model svdpp")
	s.run("predict "+lastUser+" deep-ocean --json", `"rating":`+s.readCSV("rows.csv")[1][3]+",")
	if got := answer[measures](s, "evaluate train.jsonl --test train.jsonl --model svdpp --rank --exclude none"); got.HitRate == nil {
		t.Error("with --rank: got no hit rate")
	}
}

func TestPublishedFilesNeedNoFlags(t *testing.T) {
	dir, s := data(t), newShell(t)
	for published, stream := range map[string]string{"ml-100k/u.data": "ml-100k.csv", "movietweetings/ratings.dat": "movietweetings.csv"} {
		const evaluate = "evaluate --json --model svdpp --sample 500 "
		wantEqual(t, published, s.run(evaluate+dir+"/"+published, `"events":100000`), s.run(evaluate+dir+"/streams/"+stream))
	}
	s.run("replay --dry-run --json "+dir+"/mars/implicit_ratings_en.csv", `"users":3007,`)
}

func TestPopularityHasItsKnownHitRate(t *testing.T) {
	dir, s := data(t), newShell(t)
	for stream, want := range map[string]float64{"ml-100k": 0.076, "movietweetings": 0.121, "mars": 0.146} {
		if got := *answer[measures](s, "evaluate --model popularity "+dir+"/streams/"+stream+".csv").HitRate; math.Abs(got-want) > 0.002 {
			t.Errorf("%s: got %v, want %v", stream, got, want)
		}
	}
}

func TestAFewWrongTimesBarelyMoveTheHitRate(t *testing.T) {
	path, s := data(t)+"/streams/movietweetings.csv", newShell(t)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(text), "\n")
	for i := 500; i < len(lines)-1; i += 1000 {
		comma := strings.LastIndexByte(lines[i], ',') + 1
		seconds, err := strconv.Atoi(lines[i][comma:])
		if err != nil {
			t.Fatal(err)
		}
		lines[i] = lines[i][:comma] + strconv.Itoa(seconds+30*24*60*60)
	}
	s.write("moved.csv", strings.Join(lines, "\n"))
	const evaluate = "evaluate --keep-order --sample 8000 "
	got, want := *answer[measures](s, evaluate+"moved.csv").HitRate, *answer[measures](s, evaluate+path).HitRate
	if t.Logf("hit rate: %.4f with the times moved, %.4f without", got, want); math.Abs(got/want-1) > 0.02 {
		t.Error("want them within 2%")
	}
}

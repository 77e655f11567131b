package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
)

func TestReplayNeedsOnlyRedis(t *testing.T) {
	s := newShell(t)
	events := films(1000)
	s.writeLog("1.jsonl", events[500:])
	s.writeLog("2.jsonl", events[:500])
	s.run("replay . --dry-run", "1,000", "nothing (--dry-run)")
	s.withRedis().run("replay . --json", `"events":1000,`, `"users":50,`, `"promoted":true`, `"lists":"written"`, fmt.Sprint(`"resume_at":`, events[999].Time+1))
	if got, err := s.reader().Top(t.Context(), lastUser); err != nil || got.Fallback || len(got.Items) != 20 {
		t.Errorf("got %+v, %v; want a list of 20", got, err)
	}
	s.run("status --json", `"events":1000,`, `"rejected":0`, `"lag":null`)
}

func TestABadRebuildLeavesTheLiveModelAlone(t *testing.T) {
	s := newShell(t).withRedis()
	s.writeLog("log.jsonl", films(1000))
	s.run("replay log.jsonl")
	before := s.run("recommend --json " + lastUser)
	s.write("empty.csv", "user,item\n")
	s.write("anonymous.jsonl", `{"item":"x"}`)
	s.write("bad.csv", "user,item,rating\na,x,4\nb,y,4\nb,x,good\n")
	s.fail("replay empty.csv --force", "no clicks or ratings")
	s.fail("replay anonymous.jsonl", "--field")
	s.fail("replay bad.csv", "bad.csv, line 4", "--skip-invalid")
	s.fail("replay bad.csv --skip-invalid", "under half", "snapshot promote 2 --force")
	s.fail("snapshot promote 2", "under half")

	// A write of more than a pipe holds returns only once the replay is reading.
	p := s.command("replay - --force")
	p.Stdin = nil
	pipe, err := p.StdinPipe()
	if err != nil || p.Start() != nil {
		t.Fatal("the replay did not start")
	}
	_, _ = pipe.Write([]byte(strings.Repeat(s.read("log.jsonl"), 5)))
	_ = p.Process.Signal(os.Interrupt)
	if err := p.Wait(); err == nil || !strings.Contains(p.messages.String(), "interrupted") {
		t.Errorf("after an interrupt: got %v and %q", err, &p.messages)
	}

	wantEqual(t, "list", s.run("recommend --json "+lastUser), before)
	s.run("snapshot list", "1 (live)", "replay bad.csv")
	s.run("snapshot promote 2 --force", "now live")
	s.run("status --rejected", "bad.csv, line 4")
	s.run("recommend "+lastUser, "fallback")
}

func TestCatalogueAndForgottenUsersOutliveRebuildsAndRollbacks(t *testing.T) {
	s := newShell(t).withRedis()
	events := films(1000)
	s.writeLog("log.jsonl", events)
	s.run("replay log.jsonl")
	s.run("snapshot export before.freshet")
	withdrawn, at := answer[list](s, "recommend stranger").ids()[0], events[999].Time+1
	s.writeLog("changes.jsonl", []online.Event{
		{Kind: online.Forget, User: lastUser, Time: at},
		{Kind: online.ItemUpdate, Item: withdrawn, Time: at, Details: &online.Details{Available: new(false)}},
	})
	for _, line := range []string{"replay log.jsonl changes.jsonl", "snapshot rollback", "replay log.jsonl", "snapshot import before.freshet"} {
		s.run(line)
		if got := answer[list](s, "recommend "+lastUser); !got.Fallback || slices.Contains(got.ids(), withdrawn) {
			t.Errorf("after %s: got %+v, want the fallback without %s", line, got, withdrawn)
		}
	}
}

func TestExportMovesAModelAndItsVectors(t *testing.T) {
	s := newShell(t).withRedis()
	s.writeLog("log.jsonl", films(1000))
	s.run("replay log.jsonl --model svd --factors 3")
	s.fail("snapshot rollback", "no earlier generation")
	want := answer[list](s, "recommend "+lastUser).ids()
	s.stdin = s.run("snapshot export -")

	s.env["FRESHET_NAMESPACE"] += "-copy"
	s.write("cut.freshet", s.stdin[:len(s.stdin)/2])
	s.fail("snapshot import cut.freshet", "cut.freshet")
	s.run("snapshot import -", "written")
	wantItems(t, "imported list", answer[list](s, "recommend "+lastUser), want)

	s.run("snapshot vectors out", "50 users")
	wantEqual(t, "items' header", strings.Join(s.readCSV("out/items.csv")[0], ","), "item,bias,f0,f1,f2")
	users := s.readCSV("out/users.csv")
	wantEqual(t, "users' header", strings.Join(users[0], ","), "user,f0,f1,f2")
	wantEqual(t, "users' rows", len(users), 51)
}

func eventTime(i int) string { return time.UnixMilli(start + int64(i)*1000).UTC().Format(time.RFC3339) }

func TestWorkersGoOnWhereARebuildEnds(t *testing.T) {
	s := newShell(t).withRedis().withKafka()
	events := films(1000)
	s.writeLog("history.jsonl", events[:600])
	s.writeLog("recent.jsonl", append(slices.Clone(events[700:]), events[400:700]...))
	s.run("send recent.jsonl --partitions 3 --keep-order")
	s.run("replay history.jsonl --json", `"skipped":200,"pending":400,"missing":0`)
	stop := s.startWorker("")
	s.wantCaughtUp(1, 1000)
	s.run("replay history.jsonl --resume-at "+eventTime(900), "500 earlier records skipped, 100 to learn")
	s.wantCaughtUp(2, 700)
	s.run("replay --from-kafka --json --since "+eventTime(500)+" --until "+eventTime(800), `"events":300,`)
	s.wantCaughtUp(3, 500)
	stop()
}

func TestPromotionAndRollbackUnderLiveTraffic(t *testing.T) {
	s := newShell(t).withRedis().withKafka()
	events := films(2500)
	s.writeLog("first.jsonl", events[:1000])
	s.writeLog("live.jsonl", events[1000:])
	s.run("send first.jsonl --partitions 2")
	stop := s.startWorker("")
	s.wantCaughtUp(1, 1000)

	reader := s.reader()
	has := func() (bool, error) {
		got, err := reader.Top(t.Context(), lastUser)
		return err == nil && !got.Fallback && len(got.Items) > 0, nil
	}
	if err := await(t.Context(), time.Millisecond, has); err != nil {
		t.Fatal(err)
	}
	reading, done := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done()
	readers.Go(func() {
		for sleep(reading, time.Millisecond) == nil {
			if ok, _ := has(); !ok {
				t.Error("a read found no list")
				return
			}
		}
	})
	traffic := s.command("send live.jsonl --rate 500")
	if err := traffic.Start(); err != nil {
		t.Fatal(err)
	}
	promoted := answer[struct{ Events int }](s, "replay --from-kafka --factors 8")
	s.await("the new model to learn", func(st state) bool {
		return st.Checkpoint.ID == 2 && (st.Checkpoint.Events > promoted.Events || promoted.Events == len(events))
	})
	s.run("snapshot rollback", "1, now live", "left to the workers")
	if err := traffic.Wait(); err != nil {
		t.Fatal(err, &traffic.messages)
	}
	s.wantCaughtUp(1, len(events))
	s.run("snapshot promote 2")
	s.wantCaughtUp(2, len(events))
	stop()
	s.fail("run", "--factors=8", "freshet replay")
}

func TestRecordsThatKafkaHasDeletedAreReported(t *testing.T) {
	s := newShell(t).withRedis().withKafka()
	events := films(300)
	s.writeLog("history.jsonl", events[:100])
	s.writeLog("recent.jsonl", events[100:])
	s.run("send recent.jsonl --partitions 1")
	if err := s.kafka().DeleteBefore(t.Context(), kafka.Position{Topic: s.env["FRESHET_TOPICS"], Offset: 50}); err != nil {
		t.Fatal(err)
	}
	s.run("replay history.jsonl --json", `"skipped":0,"pending":150,"missing":50`)
}

func TestStrayTimesDoNotMoveTheCut(t *testing.T) {
	s := newShell(t).withRedis()
	events := films(1000)
	for i := range 10 {
		events[i*50].Time = online.MaxTime
	}
	s.writeLog("log.jsonl", events)
	got := answer[struct {
		At int64 `json:"resume_at"`
	}](s, "replay log.jsonl")
	wantEqual(t, "cut", got.At, events[999].Time+1)
}

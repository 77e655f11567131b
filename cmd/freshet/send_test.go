package main

import (
	"io"
	"testing"
	"time"

	"example.com/freshet/consumer/kafka"
)

func TestSendRunAndStatus(t *testing.T) {
	s := newShell(t).withRedis().withKafka()
	s.fail("run", s.env["FRESHET_TOPICS"], "--topics")
	s.write("bad.csv", "who,what,type\na,x,click\nb,y,listen\n")
	const fields = " --field user=who --field item=what"
	s.fail("send bad.csv"+fields, "bad.csv, line 3", "--weight")
	s.run("send bad.csv --partitions 2 --weight listen=2"+fields, "Sent 2 events")
	s.writeLog("log.jsonl", films(500))
	s.stdin = s.read("log.jsonl")
	s.run("send -", "Sent 500 events")
	s.run("status --json", `"events":0,`, `"lag":502`, "no checkpoint")

	// Only SIGTERM can make this worker checkpoint what it learns.
	s.write("items.csv", "item,title\nx,The X\n")
	stop := s.startWorker("--checkpoint-every 1h --items items.csv")
	s.await("the worker to learn", func(st state) bool { return len(st.Workers) == 1 && st.Workers[0].Counts.Events >= 501 })
	s.run("status", "memory")
	stop()
	s.run("status --json", `"rejected":1,`, `"lag":0`, `"workers":[]`)
	wantEqual(t, "users", answer[state](s, "status").Checkpoint.Users, 51)
	s.run("status --rejected", "unknown_type", "--weight listen=")
	s.run("recommend -n 400 "+lastUser, "The X")
}

func TestSendKeysByUserInTimeOrder(t *testing.T) {
	s := newShell(t).withKafka()
	s.write("log.csv", "user,item,time\nb,y,2020-01-02\na,x,2020-01-01\n")
	s.run("send log.csv --partitions 1")
	stream, err := kafka.NewStream(s.kafka(), kafka.StreamOptions[struct{}]{From: []kafka.Position{{Topic: s.env["FRESHET_TOPICS"]}}})
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	var got []string
	for len(got) < 2 {
		batch, err := stream.Next(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, record := range batch.Records {
			got = append(got, string(record.Key)+" "+string(record.Value))
		}
	}
	wantEqual(t, "first record", got[0], `a {"type":"click","user":"a","item":"x","time":"2020-01-01T00:00:00Z"}`)
	wantText(t, "second record", got[1], `b {`)
}

func TestSendIsNoFasterThanItsPace(t *testing.T) {
	s := newShell(t).withKafka()
	s.writeLog("log.jsonl", films(11))
	for _, pace := range []string{"--speed 25", "--rate 25"} {
		got := answer[struct{ Seconds float64 }](s, "send log.jsonl --partitions 1 "+pace)
		if want := 400 * time.Millisecond; got.Seconds < want.Seconds() {
			t.Errorf("%s: got %v s, want at least %v", pace, got.Seconds, want)
		}
	}
}

func TestSendPassesOnAPipeAsItArrives(t *testing.T) {
	s := newShell(t).withRedis().withKafka()
	p := s.command("send - --partitions 1")
	p.Stdin = nil
	pipe, err := p.StdinPipe()
	if err != nil || p.Start() != nil {
		t.Fatal("send did not start")
	}
	for sent := 1; sent <= 2; sent++ {
		_, _ = io.WriteString(pipe, `{"user":"a","item":"x"}`+"\n")
		s.await("the event", func(st state) bool { return st.Lag != nil && *st.Lag == sent })
	}
	_, _ = io.WriteString(pipe, "{\n")
	closeQuietly(pipe)
	_ = p.Wait()
	wantText(t, "after a bad line", p.messages.String(), "stopped after sending 2 events", "line 3")
}

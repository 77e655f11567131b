package online_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

// share commits one worker's changes, and has the other load them.
func share(t *testing.T, from, to *online.Engine) {
	t.Helper()
	modeltest.Load(t, to, modeltest.Commit(t, from, online.CutOptions{}), func(string) bool { return false })
}

func TestAQuietWorkerExpiresItsUsersToo(t *testing.T) {
	busy, quiet := toyEngine(t, expiring), toyEngine(t, expiring)
	learn(quiet, click("once", "a", start))
	for at := int64(start); at < start+3*day; at += hour {
		share(t, quiet, busy)
		busy.Learn(steady(at, at+hour))
		share(t, busy, quiet)
		learn(quiet, click("regular", "a", busy.StreamTime()))
	}
	if quiet.HasUser("once") || !quiet.HasUser("regular") {
		t.Errorf("got the idle user %v and the regular one %v", quiet.HasUser("once"), quiet.HasUser("regular"))
	}
}

func TestAWorkerFarBehindTheOthersKeepsItsUsers(t *testing.T) {
	for name, firstTime := range map[string]int64{"in order": start, "dated ahead": start + 20*day, "untimed": 0} {
		ahead, behind := toyEngine(t, expiring), toyEngine(t, expiring)
		learn(behind, click("regular", "first", start))
		for d := range int64(4) {
			share(t, behind, ahead)
			ahead.Learn(steady(start+3*d*day, start+3*(d+1)*day))
			share(t, ahead, behind)
			learn(behind, click("other", "a", firstTime), click("regular", "a", start+d*hour))
		}
		if got := historyItems(behind, "regular"); !slices.Contains(got, "first") {
			t.Errorf("%s: got the history %v, want the whole of a user who came every hour", name, got)
		}
	}
}

func TestWorkersAtDifferentPlacesDoNotAddUpTheirTime(t *testing.T) {
	ahead, behind := toyEngine(t, expiring), toyEngine(t, expiring)
	anHour := func(e *online.Engine, from int64) {
		for i := range int64(1000) {
			learn(e, click(fmt.Sprint(i), "a", from+i*hour/1000))
		}
	}
	learn(ahead, click("once", "a", start+3*hour))
	for h := range int64(20) {
		anHour(ahead, start+(3+h)*hour)
		anHour(behind, start+h*hour)
		share(t, ahead, behind)
		share(t, behind, ahead)
	}
	// An untimed user can be judged by the clock alone.
	learn(ahead, click("untimed", "a", 0))
	for h := range int64(20) {
		anHour(ahead, start+(23+h)*hour)
		anHour(behind, start+(20+h)*hour)
		share(t, ahead, behind)
		share(t, behind, ahead)
	}
	if !ahead.HasUser("untimed") || ahead.HasUser("once") {
		t.Errorf("got the user idle for 20 hours %v, and the one idle for 40 hours %v", ahead.HasUser("untimed"), ahead.HasUser("once"))
	}
}

func TestAnItemThatExpiresAndReturnsOnTwoWorkersStartsAfresh(t *testing.T) {
	a, b := toyEngine(t, expiring), toyEngine(t, expiring)
	for range 100 {
		learn(a, click("", "seasonal", start))
	}
	share(t, a, b)
	for _, e := range []*online.Engine{a, b} {
		e.Learn(steady(start, start+2*day))
		learn(e, click("", "seasonal", start+2*day))
	}
	b.Cut(online.CutOptions{}).Abandon()
	share(t, a, b)
	share(t, b, a)
	for _, e := range []*online.Engine{a, b} {
		if got, _ := e.Item("seasonal"); got.Events != 2 {
			t.Errorf("got %d events, want 2", got.Events)
		}
	}
}

package online_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

func TestThoseWhoEndAPauseDoNotExpire(t *testing.T) {
	e := toyEngine(t, expiring)
	e.Learn(steady(start, start+6*hour))
	after := steady(start+20*day, start+20*day+12*hour)
	e.Learn(after)
	if users, items := e.UserCount(), e.ItemCount(); users != len(after) || items != len(after) {
		t.Errorf("got %d users and %d items, want the %d since the pause", users, items, len(after))
	}
}

func TestOneDeviceWithAWrongClockExpiresNobody(t *testing.T) {
	e := toyEngine(t, expiring)
	for i := range int64(2000) {
		learn(e, click(fmt.Sprint(i), "a", start+i*1000))
	}
	for i := range int64(100) {
		learn(e, click("device", "a", start+20*day+i*1000))
	}
	if users, at := e.UserCount(), e.StreamTime(); users != 2001 || at > start+hour {
		t.Errorf("got %d users at hour %d, want 2001 at hour 0", users, (at-start)/hour)
	}
}

func TestAFewUsersStillMoveTheClock(t *testing.T) {
	for _, users := range []int64{1, 3, 10, 50} {
		for _, burst := range []int64{1, 3} {
			e := toyEngine(t)
			const events = 600
			for i := range int64(events) {
				learn(e, click(fmt.Sprint(i/burst%users), "a", start+i*2*day))
			}
			if behind := events - (e.StreamTime()-start)/(2*day); behind > 8*burst {
				t.Errorf("%d users, %d events at a time: the clock is %d events behind", users, burst, behind)
			}
		}
	}
}

func TestScaleOfRatingsThatAreMostlyZero(t *testing.T) {
	const oneIn = 100
	for _, wildAt := range []int{-1, 0, 3, 50, 5000} {
		e := toyEngine(t)
		events := make([]online.Event, 20_000)
		for i := range events {
			events[i] = rating("u", "a", 0, start)
			if i%oneIn == oneIn-1 {
				events[i].Value = 1
			} else if i == wildAt {
				events[i].Value = 660
			}
		}
		e.Learn(events)
		got, _ := e.Scale()
		if got.Low != 0 || got.High != 1 || math.Abs(float64(got.Mean)-0.01) > 0.001 || math.Abs(float64(got.Spread)-0.1) > 0.01 {
			t.Errorf("660 as rating %d: got %+v, want 0 to 1 with mean 0.01 and spread 0.1", wildAt, got)
		}
	}
}

func TestAForgetCoversTimesThatTheClockHasYetToReach(t *testing.T) {
	const user = "private-person"
	for name, c := range map[string]struct {
		old []online.Event
		at  int64
	}{
		"an untimed forget in a sparse log": {[]online.Event{click(user, "a", start), click(user, "b", start+3*day)}, 0},
		"a device that is ahead":            {[]online.Event{click(user, "a", start), click(user, "b", start+hour)}, start + 1},
		"a late last event":                 {[]online.Event{click(user, "a", start+9), click(user, "b", start)}, start + 1},
	} {
		live, replayed := toyEngine(t), toyEngine(t)
		live.Learn(append(slices.Clone(c.old), forget(user, c.at)))
		modeltest.Load(t, replayed, catalogChunks(t, live), nil)
		if replayed.Learn(c.old); replayed.HasUser(user) {
			t.Errorf("%s: a replay brings back %v", name, historyItems(replayed, user))
		}
		if learn(live, click(user, "c", start+4*day)); !live.HasUser(user) {
			t.Errorf("%s: a later event starts no new user", name)
		}
	}
}

func TestAWildTimeDoesNotProlongAForget(t *testing.T) {
	e := toyEngine(t)
	learn(e, click("u", "a", start), click("u", "b", start+20*day), forget("u", start+1), click("u", "c", start+2))
	if got := historyItems(e, "u"); !slices.Equal(got, []string{"c"}) {
		t.Errorf("got %v, want only c", got)
	}
}

func TestAShorterExpiryTakesEffectAfterARestart(t *testing.T) {
	before, after := toyEngine(t, func(o *online.Options) { o.ExpireAfter = 365 * 24 * time.Hour }), toyEngine(t, expiring)
	learn(before, click("once", "a", start))
	modeltest.Load(t, after, modeltest.Commit(t, before, online.Whole), nil)
	if after.Learn(steady(start, start+2*day)); after.HasUser("once") {
		t.Error("a user who has been idle for two days is still there")
	}
}

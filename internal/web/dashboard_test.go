package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
)

// browser is a tab of headless Chromium that can reach nothing but loopback.
type browser struct {
	*rig
	ctx context.Context
}

func (r *rig) browser() browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		r.Skip("chromium is not on PATH")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopTimer := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	r.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopTimer()
	})
	return browser{r, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// text evaluates an expression, in which $ finds an element and $$ all of them.
func (b browser) text(expression string) string {
	b.Helper()
	const script = `(async ($, $$) => String(await (%s)))((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)])`
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(script, expression), chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b browser) await(condition string) {
	b.Helper()
	b.eventually(condition, func() bool { return b.text(condition) == "true" })
}

func (b browser) look(width int64, scheme string) {
	b.do(chromedp.EmulateViewport(width, 800))
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))
}

const shownList = `$$("#list .item").map((row) => row.dataset.id).join(" ")`

func TestDashboard(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>/100% &amp;`
	r := newRig(t, 1)
	b := r.browser()
	r.config.Demo, r.config.Featured = true, []string{"ada"}
	s := r.start().learnSample(1000)
	long := strings.Repeat("W", 900)
	s.learn(
		online.Event{Kind: online.ItemUpdate, Item: markup, Details: &online.Details{Title: new(markup + long), Tags: []string{markup, long}}},
		online.Event{User: markup, Item: markup})
	r.produce(nil, kafka.Message{Value: []byte(markup + long)})

	b.look(1280, "light")
	console := chromedp.Console(b.ctx)
	b.do(chromedp.Navigate(s.URL()))
	b.await(`$("#state").textContent === "Running" && $$("#list button").length === 8 && $$("#weights li").length > 2`)
	b.await(`$$(".chart").length === 4 && $(".line.series-0").getAttribute("d").includes("L")`)
	before := s.recommend("user", "ada", "count", "8").ids()
	b.await(fmt.Sprintf("%s === %q", shownList, strings.Join(before, " ")))
	same(t, "reasons are shown", b.text(`$$(".why").some((why) => why.textContent.startsWith("Because of"))`), true)

	// A click, by mouse and then by keyboard, is a real event that changes the list.
	clicked := func(item string) {
		b.await(fmt.Sprintf(`$("#history li").title === %q && !%s.split(" ").includes(%[1]q)`, item, shownList))
		same(t, "latest item of the history", s.history("ada").Items[0].Item, item)
	}
	b.do(chromedp.Click(chromedp.CSS("#list button")))
	clicked(before[0])
	b.do(chromedp.Focus(chromedp.CSS("#suggestions button:last-child")), chromedp.KeyEvent(kb.Tab))
	next := b.text(`document.activeElement.dataset.id`)
	b.do(chromedp.KeyEvent(kb.Enter))
	clicked(next)
	same(t, "the focus stays in the list", b.text(`$("#list").contains(document.activeElement)`), true)
	b.do(chromedp.Focus(chromedp.CSS(".plot")), chromedp.KeyEvent(kb.ArrowLeft))
	same(t, "an earlier value is read", b.text(`$(".times").lastChild.textContent !== "now"`), true)

	// Ids, titles, tags and records stay text.
	b.text(`$("#user").select()`)
	b.do(chromedp.KeyEvent(markup + kb.Enter))
	b.await(fmt.Sprintf(`["#history .name", "#rejections code"].every((s) => $(s)?.textContent.startsWith(%q))`, markup))
	same(t, "images", b.text(`$$("main img").length`), 0)

	light := b.text(`getComputedStyle($(".card")).backgroundColor`)
	b.look(360, "dark")
	same(t, "dark mode differs", b.text(`getComputedStyle($(".card")).backgroundColor`) != light, true)
	same(t, "width on a phone", b.text(`document.documentElement.scrollWidth <= 360`), true)
	same(t, "loaded from elsewhere", b.text(`performance.getEntriesByType("resource").map((e) => e.name).filter((n) => !n.startsWith(origin))`), "")

	b.text(`console.log("end")`)
	for message, err := range console {
		if err != nil || message.Text == "end" {
			break
		}
		t.Errorf("the console says: %s", message.Text)
	}
	s.stopServer()
	b.await(`$("#state").textContent === "Unreachable"`)
}

func TestDashboardWithATokenAndAnotherSite(t *testing.T) {
	r := newRig(t, 1)
	b := r.browser()
	r.config.Token = token
	s := r.start().learnSample(100)
	b.do(chromedp.Navigate(strings.Replace(s.URL(), "//", "//anyone:"+token+"@", 1) + "/#user=ada"))
	b.await(`$$("#list .item").length === 8 && $$("#history li").length >= 2`)
	same(t, "items to click outside the demo", b.text(`$$("#list button").length`), 0)

	// The browser now holds the token, and sends it on its own.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<!doctype html>") }))
	defer other.Close()
	before := s.written()
	b.do(chromedp.Navigate(other.URL))
	same(t, "a read by another site", b.text(fmt.Sprintf(
		`fetch("%s/v1/history?user=ada", {credentials: "include"}).then((r) => r.text(), () => "refused")`, s.URL())), "refused")
	b.text(fmt.Sprintf(`fetch("%s/v1/events", {method: "POST", mode: "no-cors", credentials: "include", body: %q}).catch(() => {})`, s.URL(), click))
	same(t, "posts refused", s.scrape()[`freshet_http_request_seconds_count{code="403",route="/v1/events"}`], 1)
	same(t, "records in Kafka", s.written(), before)
}

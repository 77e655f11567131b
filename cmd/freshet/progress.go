package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"go.uber.org/zap"
	"golang.org/x/term"
)

// showProgress follows a job until stop is called: with a bar on a terminal,
// and elsewhere with a line in the log now and then. A total of 0 is unknown.
func (a *app) showProgress(job string, progress func() (done, total int64)) (stop func()) {
	interval, finish := 10*time.Second, func() {}
	show := func(percent int) {
		if percent < 0 {
			a.log.Info(job)
		} else {
			a.log.Info(job, zap.String("done", fmt.Sprint(percent, "%")))
		}
	}
	if f, ok := a.messages.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		length := 100
		if _, total := progress(); total == 0 {
			length = -1
		}
		bar := progressbar.NewOptions(length, progressbar.OptionSetWriter(f), progressbar.OptionSetDescription(job),
			progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
		interval, finish = 200*time.Millisecond, func() { _ = bar.Finish() }
		show = func(percent int) { _ = bar.Set(min(max(percent, 0), 99)) }
	}

	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	group.Go(func() {
		defer finish()
		for ticks := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if done, total := progress(); total > 0 {
				show(int(100 * done / total))
			} else {
				show(-1)
			}
		}
	})
	return func() {
		cancel()
		group.Wait()
	}
}

func unknownProgress() (done, total int64) { return 0, 0 }

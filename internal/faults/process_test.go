//go:build linux

package faults_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"example.com/freshet/internal/worker"
)

// process is a freshet command under way.
type process struct {
	rig      *rig
	cmd      *exec.Cmd
	done     chan struct{}
	out, log output
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// launch starts a command with the rig's settings.
func (r *rig) launch(stdin io.Reader, args ...string) *process {
	p := &process{rig: r, cmd: exec.Command(must(binary()), args...), done: make(chan struct{})}
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FRESHET_") })
	for name, value := range r.settings {
		p.cmd.Env = append(p.cmd.Env, "FRESHET_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, &p.out, &p.log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(p.cmd.Start())
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // ProcessState says how it ended.
	}()
	r.processes = append(r.processes, p)
	return p
}

// start starts a worker.
func (r *rig) start(args ...string) *process {
	p := r.launch(nil, append([]string{"run", "--http", "127.0.0.1:0"}, args...)...)
	r.workers = append(r.workers, p)
	return p
}

// run runs a command that must succeed, and returns its output.
func (r *rig) run(args ...string) string {
	r.Helper()
	p := r.launch(nil, args...)
	p.succeeds()
	return p.out.String()
}

func (p *process) alive() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// wait returns the exit code. From then on, nobody expects the process to be running.
func (p *process) wait() int {
	p.rig.Helper()
	p.rig.workers = slices.DeleteFunc(p.rig.workers, func(other *process) bool { return other == p })
	select {
	case <-p.done:
	case <-time.After(p.rig.patience):
		p.rig.Fatalf("%v is still running", p.cmd.Args[1:])
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) succeeds() {
	p.rig.Helper()
	if code := p.wait(); code != 0 {
		p.rig.Fatalf("%v: got exit code %d, want 0", p.cmd.Args[1:], code)
	}
}

// refuses waits for the process to end by itself, with an error that has these words.
func (p *process) refuses(words ...string) {
	p.rig.Helper()
	code := p.wait()
	_, message, _ := strings.Cut(p.log.String(), "freshet: ")
	if code != 1 || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(message, w) }) {
		p.rig.Fatalf("got exit code %d and %q, want 1 and %q", code, message, words)
	}
}

// says waits for words in the log.
func (p *process) says(words string) {
	p.rig.Helper()
	p.rig.eventually(func() error {
		if !strings.Contains(p.log.String(), words) {
			return fmt.Errorf("the log lacks %q", words)
		}
		return nil
	})
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) } // It may have ended.

func (p *process) kill() {
	p.rig.Helper()
	if !p.alive() {
		p.rig.Fatal("a worker ended by itself")
	}
	p.signal(syscall.SIGKILL)
	p.wait()
}

func (p *process) stop() {
	p.rig.Helper()
	p.signal(syscall.SIGTERM)
	p.succeeds()
}

var (
	servedAt   = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	httpClient = http.Client{Timeout: 20 * time.Second}
)

func (p *process) get(path string, query url.Values) (code int, body []byte, err error) {
	address := servedAt.FindString(p.log.String())
	if address == "" {
		return 0, nil, errors.New("the worker has not logged its address")
	}
	response, err := httpClient.Get(address + path + "?" + query.Encode())
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func (p *process) tryStats() (s worker.Stats, err error) {
	_, body, err := p.get("/v1/stats", nil)
	if err == nil {
		err = json.Unmarshal(body, &s)
	}
	return s, err
}

// await returns the worker's first report that passes a test.
func (p *process) await(what string, test func(worker.Stats) bool) (s worker.Stats) {
	p.rig.Helper()
	p.rig.eventually(func() (err error) {
		if s, err = p.tryStats(); err == nil && !test(s) {
			err = fmt.Errorf("waiting for %s, got %+v", what, s)
		}
		return err
	})
	return s
}

func (p *process) stats() worker.Stats {
	p.rig.Helper()
	return p.await("a report", func(worker.Stats) bool { return true })
}

// notReady waits until the worker says that it is not ready, and why.
func (p *process) notReady(why string) {
	p.rig.Helper()
	p.await("a problem with "+why, func(s worker.Stats) bool { return !s.Ready && strings.Contains(s.Problem, why) })
	p.rig.eventually(func() error {
		if code, _, err := p.get("/readyz", nil); code != http.StatusServiceUnavailable {
			return errors.Join(fmt.Errorf("/readyz: got %d, want 503", code), err)
		}
		return nil
	})
}

// cpu is the processor time used so far, by user and system.
func (p *process) cpu() time.Duration {
	const tick = 10 * time.Millisecond
	_, rest, _ := strings.Cut(p.proc("stat"), ") ")
	fields := strings.Fields(rest)
	return time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * tick
}

// resident is the memory that the process holds, in bytes.
func (p *process) resident() int64 {
	return int64(must(strconv.Atoi(strings.Fields(p.proc("statm"))[1])) * os.Getpagesize())
}

func (p *process) proc(file string) string {
	return string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))))
}

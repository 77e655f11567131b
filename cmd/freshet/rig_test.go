package main

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/sample"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

// The tests run the real program: this binary again, with asProgram set.
const asProgram = "RUN_FRESHET"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// shell runs commands in a folder of its own. Until a test adds servers, the
// settings point at a listener that hangs up.
type shell struct {
	t     *testing.T
	dir   string
	env   map[string]string
	stdin string
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeQuietly(listener) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			closeQuietly(conn)
		}
	}()
	return &shell{t: t, dir: t.TempDir(), env: map[string]string{
		asProgram: "1", "GORACE": "atexit_sleep_ms=0", "GOCOVERDIR": t.TempDir(),
		"FRESHET_BROKERS": listener.Addr().String(), "FRESHET_REDIS": "redis://" + listener.Addr().String(),
		"FRESHET_NAMESPACE": testrig.Name(t), "FRESHET_TOPICS": testrig.Name(t),
		"FRESHET_CHECKPOINT_EVERY": "100ms", "FRESHET_HTTP": "127.0.0.1:0",
	}}
}

func (s *shell) withRedis() *shell {
	s.env["FRESHET_REDIS"] = testrig.Redis(s.t)
	return s
}

func (s *shell) withKafka() *shell {
	s.env["FRESHET_BROKERS"] = strings.Join(testrig.Kafka(s.t), ",")
	return s
}

// process is a run of the program. Its output may be read once it has ended.
type process struct {
	*exec.Cmd
	out, messages bytes.Buffer
}

// command takes its arguments as one line, split at spaces.
func (s *shell) command(line string) *process {
	self, err := os.Executable()
	if err != nil {
		s.t.Fatal(err)
	}
	p := &process{Cmd: exec.CommandContext(s.t.Context(), self, strings.Fields(line)...)}
	p.Dir, p.Stdin, p.Stdout, p.Stderr = s.dir, strings.NewReader(s.stdin), &p.out, &p.messages
	for name, value := range s.env {
		p.Env = append(p.Env, name+"="+value)
	}
	return p
}

// run returns the standard output of a command that must succeed, and checks that it holds the wanted texts.
func (s *shell) run(line string, want ...string) string {
	s.t.Helper()
	p := s.command(line)
	if err := p.Run(); err != nil {
		s.t.Fatalf("freshet %s: %v\n%s", line, err, &p.messages)
	}
	wantText(s.t, line, p.out.String(), want...)
	return p.out.String()
}

// fail returns the standard error of a command that must fail, and checks that it holds the wanted texts.
func (s *shell) fail(line string, want ...string) string {
	s.t.Helper()
	p := s.command(line)
	if _ = p.Run(); p.ProcessState.ExitCode() != 1 {
		s.t.Fatalf("freshet %s: got %v, want exit status 1\n%s%s", line, p.ProcessState, &p.out, &p.messages)
	}
	wantText(s.t, line, p.messages.String(), want...)
	return p.messages.String()
}

// answer runs a command with --json.
func answer[T any](s *shell, line string) (result T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.run(line+" --json")), &result); err != nil {
		s.t.Fatalf("freshet %s: %v", line, err)
	}
	return result
}

// startWorker returns a function that sends it SIGTERM and waits for a clean exit.
func (s *shell) startWorker(flags string) (stop func()) {
	s.t.Helper()
	p := s.command("run " + flags)
	if err := p.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		if _ = p.Wait(); s.t.Failed() {
			s.t.Logf("the worker said:\n%s", &p.messages)
		}
	})
	return func() {
		s.t.Helper()
		_ = p.Process.Signal(syscall.SIGTERM) // Wait tells
		if err := p.Wait(); err != nil {
			s.t.Fatalf("worker: %v", err)
		}
	}
}

// state has the keys of status that scripts rely on.
type state struct {
	Checkpoint struct{ Events, Rejected, ID, Users int }
	Lag        *int
	Workers    []struct {
		Address string
		Counts  struct{ Events int }
	}
}

func (s *shell) await(what string, done func(state) bool) (got state) {
	s.t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(100 * time.Millisecond) {
		if got = answer[state](s, "status"); done(got) {
			return got
		}
	}
	s.t.Fatalf("waiting for %s: got %+v", what, got)
	return got
}

// wantCaughtUp waits until a generation has no lag, and checks its events.
func (s *shell) wantCaughtUp(generation, events int) {
	s.t.Helper()
	got := s.await("no lag", func(st state) bool { return st.Checkpoint.ID == generation && st.Lag != nil && *st.Lag == 0 })
	wantEqual(s.t, "events", got.Checkpoint.Events, events)
}

func (s *shell) reader() *snapshot.Reader {
	client, err := snapshot.Open(s.t.Context(), snapshot.Options{URL: s.env["FRESHET_REDIS"], Namespace: s.env["FRESHET_NAMESPACE"]})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { closeQuietly(client) })
	return client.Reader()
}

func (s *shell) kafka() *kafka.Client {
	opts := kafka.DefaultOptions()
	opts.Brokers = strings.Split(s.env["FRESHET_BROKERS"], ",")
	client, err := kafka.NewClient(opts)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(client.Close)
	return client
}

// list is the answer of recommend and similar.
type list struct {
	Items    []struct{ ID string }
	Fallback bool
}

func (l list) ids() (ids []string) {
	for _, item := range l.Items {
		ids = append(ids, item.ID)
	}
	return ids
}

func (s *shell) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shell) read(name string) string {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.t.Fatal(err)
	}
	return string(data)
}

func (s *shell) writeLog(name string, events []online.Event) {
	var data []byte
	for i := range events {
		data = append(consumer.AppendJSON(data, &events[i]), '\n')
	}
	s.write(name, string(data))
}

// start is the time of the first event of films.
const start = 1_700_000_000_000

// films returns n events, a second apart, of the sample's last 50 users; the last of them is lastUser.
func films(n int) (events []online.Event) {
	g := sample.New(1)
	for i := range n {
		events = append(events, g.Next(start+int64(i)*1000, sample.Users-50))
	}
	return events
}

const lastUser = "zeno24"

func (s *shell) writeCatalog(name string) { s.writeLog(name, sample.New(1).Catalog(0)) }

// data returns the folder of the public data sets.
func data(t *testing.T) string {
	dir := os.Getenv("FRESHET_DATA")
	if dir == "" {
		t.Skip("set FRESHET_DATA to the folder of the public data sets")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func wantText(t *testing.T, name, got string, want ...string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(got, text) {
			t.Errorf("%s: got\n%s\nwant %q in it", name, got, text)
		}
	}
}

func wantEqual[T comparable](t *testing.T, name string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", name, got, want)
	}
}

func wantItems(t *testing.T, name string, got list, want []string) {
	t.Helper()
	if len(want) == 0 || !slices.Equal(got.ids(), want) {
		t.Errorf("%s: got %v, want %v", name, got.ids(), want)
	}
}

package testrig

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// RedisServer is a redis-server that belongs to one test, which may stop, flush
// or reconfigure it.
type RedisServer struct {
	t       testing.TB
	dir     string
	port    string
	args    []string
	process *exec.Cmd
	client  *redis.Client
}

// PrivateRedis starts a redis-server with extra lines of configuration, such as
// "appendonly yes" to keep its data across restarts. It skips the test when
// redis-server is not installed.
func PrivateRedis(t testing.TB, config ...string) *RedisServer {
	t.Helper()
	return startRedis(t, append([]string{`save ""`, "repl-diskless-sync-delay 0"}, config...))
}

func startRedis(t testing.TB, config []string, args ...string) *RedisServer {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		t.Skip("needs redis-server on the PATH")
	}
	s := &RedisServer{t: t, dir: t.TempDir(), port: unusedPort(t)}
	file := filepath.Join(s.dir, "redis.conf")
	config = append([]string{"bind 127.0.0.1", "port " + s.port, "dir " + strconv.Quote(s.dir), "logfile redis.log"}, config...)
	if err := os.WriteFile(file, []byte(strings.Join(config, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.args = append([]string{file}, args...)
	s.client = redis.NewClient(&redis.Options{Addr: s.Addr(), Protocol: 2})
	t.Cleanup(func() {
		_ = s.client.Close()
		s.Kill()
	})
	s.Start()
	return s
}

func unusedPort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// Addr returns the server's address, which restarts do not change.
func (s *RedisServer) Addr() string { return "127.0.0.1:" + s.port }

// URL returns a value for --redis.
func (s *RedisServer) URL() string { return "redis://" + s.Addr() }

// Do runs a command, such as FLUSHALL or CONFIG SET, and returns its reply as text.
func (s *RedisServer) Do(args ...any) string {
	s.t.Helper()
	reply, err := s.client.Do(context.Background(), args...).Result()
	if err != nil {
		s.t.Fatalf("%v: %v", args, err)
	}
	return fmt.Sprint(reply)
}

// Start starts the server again and waits until it serves.
func (s *RedisServer) Start() {
	s.t.Helper()
	logFile := filepath.Join(s.dir, "redis.log")
	_ = os.Remove(logFile)
	var output bytes.Buffer
	s.process = exec.Command("redis-server", s.args...)
	s.process.Stderr = &output
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	// The log, unlike a connection, proves that the port is this process's.
	var log []byte
	if !poll(func() bool {
		log, _ = os.ReadFile(logFile)
		return bytes.Contains(log, []byte("Ready to accept")) || bytes.Contains(log, []byte("+monitor"))
	}) {
		s.Kill()
		s.t.Fatalf("redis-server did not start:\n%s%s", log, &output)
	}
}

// Kill ends the server at once.
func (s *RedisServer) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	s.process = nil
}

// await repeats a command until its reply contains want.
func (s *RedisServer) await(want string, args ...any) {
	s.t.Helper()
	var got string
	if !poll(func() bool {
		got = s.Do(args...)
		return strings.Contains(got, want)
	}) {
		s.t.Fatalf("%v: got %s, want %q in it", args, got, want)
	}
}

func poll(done func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

// AddUser creates an ACL user with only the rights that Freshet asks for in a
// namespace, and returns the login for a URL: "name:password".
func (s *RedisServer) AddUser(namespace string) string {
	s.t.Helper()
	s.Do("acl", "setuser", "app", "on", ">open-sesame", "~"+namespace+":*",
		"+@read", "+@write", "+@scripting", "+@connection", "+time", "+cluster|slots")
	return "app:open-sesame"
}

// ServeTLS opens a second port that asks for TLS with a client certificate, and
// returns its address.
func (s *RedisServer) ServeTLS(c Certificates) string {
	s.t.Helper()
	port := unusedPort(s.t)
	s.Do("config", "set", "tls-ca-cert-file", c.CA, "tls-cert-file", c.Cert, "tls-key-file", c.Key, "tls-port", port)
	return "127.0.0.1:" + port
}

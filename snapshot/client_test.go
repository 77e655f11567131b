package snapshot_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

func open(t testing.TB, url, namespace string) *snapshot.Client {
	t.Helper()
	client, err := snapshot.Open(t.Context(), snapshot.Options{URL: url, Namespace: namespace})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func flush(t testing.TB, batch *snapshot.Batch) {
	t.Helper()
	if err := batch.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func one(id string) []online.Scored { return []online.Scored{{ID: id, Score: 0.5}} }

func scan(t *testing.T, client *snapshot.Client, kind snapshot.Kind) []string {
	t.Helper()
	found := map[string]bool{}
	if err := client.ScanLists(t.Context(), kind, func(ids []string) error {
		for _, id := range ids {
			found[id] = true
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return slices.Sorted(maps.Keys(found))
}

func TestListsOnEveryKindOfRedis(t *testing.T) {
	t.Parallel()
	testrig.EachRedis(t, func(t *testing.T, url string) {
		namespace := testrig.Name(t)
		client, neighbour := open(t, url, namespace), open(t, url, namespace+"-b")
		reader := client.Reader()
		if _, err := reader.Top(t.Context(), "ada"); !errors.Is(err, snapshot.ErrNoList) {
			t.Errorf("with no lists: got %v, want ErrNoList", err)
		}
		other := neighbour.NewBatch()
		other.Set(snapshot.Top, "stranger", one("x"), 1)
		flush(t, other)

		users := []string{"*", "[a-z]", `a\`, "{tag}", "a:b c\r\n", "007", "7", "ü"}
		for i := range 1500 {
			users = append(users, fmt.Sprint("user", i))
		}
		batch := client.NewBatch()
		flush(t, batch)
		batch.Delete(snapshot.Top, "7")
		batch.Set(snapshot.Top, "gone", one("x"), 1)
		for _, user := range users {
			batch.Set(snapshot.Top, user, one("for "+user), 1)
		}
		batch.Delete(snapshot.Top, "gone")
		flush(t, batch)
		batch.Set(snapshot.Similar, "dune", one("solaris"), 2)
		batch.Set(snapshot.Popular, "", one("emma"), 3)
		batch.Set(snapshot.Popular, "sci-fi", one("dune"), 4)
		flush(t, batch)

		want := func(want string) func(snapshot.List, error) {
			return func(got snapshot.List, err error) {
				t.Helper()
				if err != nil || fmt.Sprint(got) != want {
					t.Errorf("got %v, %v; want %s", got, err, want)
				}
			}
		}
		for _, user := range users[:8] {
			want("{[{for " + user + " 0.5}] 1 false}")(reader.Top(t.Context(), user))
		}
		want("{[{emma 0.5}] 3 true}")(reader.Top(t.Context(), "stranger"))
		want("{[{emma 0.5}] 3 false}")(reader.Popular(t.Context()))
		want("{[{dune 0.5}] 4 false}")(reader.PopularIn(t.Context(), "sci-fi"))
		want("{[{solaris 0.5}] 2 false}")(reader.Similar(t.Context(), "dune"))
		for kind, want := range map[snapshot.Kind][]string{snapshot.Top: users, snapshot.Popular: {"sci-fi"}, snapshot.Similar: {"dune"}} {
			if got := scan(t, client, kind); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("%s: got ids %q, want %q", kind, got, want)
			}
		}
		if got := client.Redis().Exists(t.Context(), namespace+":popular").Val() + client.Redis().Exists(t.Context(), namespace+":top:007").Val(); got != 2 {
			t.Errorf("got %d of the documented keys, want 2", got)
		}
	})
}

func TestBadOptionsNameTheFlagAndKeepSecrets(t *testing.T) {
	for _, url := range []string{
		"", "localhost:6379", "http://:hunter2@host", "redis://:hunter2@", "redis://:hunter2@host/x", "redis://app:hunter2/x@host",
		"redis://app:12#hunter2@host", "redis://app:12?hunter2@host", "redis://app:hunter2%@host", "redis://host?hunter2=1",
		"redis://:hunter2@host?ca=file", "rediss://:hunter2@host?ca=missing", "rediss://:hunter2@host?cert=missing",
		"redis://:hunter2@host?addr=portless", "redis://:hunter2@host?read_timeout=soon",
	} {
		opts := snapshot.Options{URL: url, Namespace: "freshet"}
		err := opts.Validate()
		if err == nil || !strings.Contains(err.Error(), "--redis") || strings.Contains(fmt.Sprintf("%v %+v %#v", err, opts, opts), "hunter2") {
			t.Errorf("%q: got %v for %v, want an error with the flag and no secret", url, err, opts)
		}
	}
	for _, namespace := range []string{"", "a:top", "a*", "{a}", "a b", ".", strings.Repeat("a", 101)} {
		if err := (snapshot.Options{URL: "redis://host", Namespace: namespace}).Validate(); err == nil || !strings.Contains(err.Error(), "--namespace") {
			t.Errorf("%q: got %v, want an error with the flag", namespace, err)
		}
	}
	if err := snapshot.DefaultOptions().Validate(); err != nil {
		t.Error(err)
	}
	opts := snapshot.Options{URL: "rediss://app:hunter2@host:1/2?master_name=m&sentinel_password=hunter2"}
	if got, want := opts.Redacted(), "rediss://host:1/2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func wantFailure(t *testing.T, url, fix string, passing bool) {
	t.Helper()
	client, err := snapshot.Open(t.Context(), snapshot.Options{URL: url, Namespace: "shop"})
	if err == nil {
		batch := client.NewBatch()
		batch.Set(snapshot.Top, "ada", one("dune"), 1)
		err = errors.Join(batch.Flush(t.Context()), client.Close())
	}
	if err == nil || !strings.Contains(err.Error(), fix) || snapshot.IsPassing(err) != passing || strings.Contains(err.Error(), "sesame") {
		t.Errorf("%s: got %v (passing: %v), want %q in it (passing: %v) and no secret", url, err, snapshot.IsPassing(err), fix, passing)
	}
}

func TestFailuresNameTheFix(t *testing.T) {
	t.Parallel()
	group := testrig.PrivateSentinel(t)
	server := group.Master
	wantFailure(t, group.Sentinel.URL(), "master_name", false)
	wantFailure(t, group.Replica.URL(), "replica", true)
	wantFailure(t, server.URL()+"/99", "database number", false)
	wantFailure(t, "redis://"+server.AddUser("other")+"@"+server.Addr(), "~shop:*", false)
	wantFailure(t, "redis://app:shut-sesame@"+server.Addr(), "login", false)
	server.Do("config", "set", "maxmemory", "1")
	wantFailure(t, server.URL(), "maxmemory", true)
	server.Do("config", "set", "requirepass", "sesame")
	wantFailure(t, server.URL(), "login", false)

	proxy := testrig.NewProxy(t, server.Addr())
	proxy.Cut()
	wantFailure(t, "redis://"+proxy.Addr(), "running", true)
}

func TestLoginThroughSentinelAndCluster(t *testing.T) {
	t.Parallel()
	group, cluster := testrig.PrivateSentinel(t), testrig.PrivateCluster(t)
	var login string
	for _, server := range append(cluster.Nodes, group.Master) {
		login = server.AddUser("shop")
		server.Do("config", "set", "requirepass", "other")
	}
	group.Sentinel.Do("acl", "setuser", "default", "resetpass", ">watch")
	for _, url := range []string{group.URL() + "&sentinel_password=watch", cluster.URL()} {
		wantUsable(t, strings.Replace(url, "//", "//"+login+"@", 1))
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	certs := testrig.NewCertificates(t)
	ca, identity := "?ca="+certs.CA, "&cert="+certs.Cert+"&key="+certs.Key
	server := testrig.PrivateRedis(t)
	url := "rediss://" + server.ServeTLS(certs)
	wantUsable(t, url+ca+identity)
	wantFailure(t, url, "?ca=FILE", false)
	wantFailure(t, url+"?ca="+testrig.NewCertificates(t).CA+identity, "?ca=FILE", false)
	// A refusal may reach the client as a bare reset, so only its effect is certain.
	for _, refused := range []string{url + ca, strings.Replace(url, "rediss", "redis", 1)} {
		if _, err := snapshot.Open(t.Context(), snapshot.Options{URL: refused, Namespace: "shop"}); err == nil || !strings.Contains(err.Error(), "TLS") {
			t.Errorf("%s: got %v, want a hint about TLS", refused, err)
		}
	}
}

func wantUsable(t *testing.T, url string) {
	t.Helper()
	client := open(t, url, "shop")
	batch := client.NewBatch()
	users := strings.Fields("a b c d e f g h")
	for _, user := range users {
		batch.Set(snapshot.Top, user, one("dune"), 1)
	}
	flush(t, batch)
	if got := scan(t, client, snapshot.Top); !slices.Equal(got, users) {
		t.Errorf("got %v, want %v", got, users)
	}
}

func BenchmarkBatch(b *testing.B) {
	batch, items := open(b, testrig.PrivateRedis(b).URL(), "bench").NewBatch(), twenty()
	users := make([]string, 1000)
	for i := range users {
		users[i] = fmt.Sprint("user", i)
	}
	b.ReportAllocs()
	for b.Loop() {
		for _, user := range users {
			batch.Set(snapshot.Top, user, items, 1798884000123)
		}
		flush(b, batch)
	}
}

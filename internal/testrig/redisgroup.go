package testrig

import (
	"testing"
	"time"
)

// Replica starts a replica of the server and waits until it is in step.
func (s *RedisServer) Replica() *RedisServer {
	s.t.Helper()
	replica := PrivateRedis(s.t, "replicaof 127.0.0.1 "+s.port)
	replica.await("master_link_status:up", "info", "replication")
	return replica
}

// RedisSentinel is a master, its replica and a Sentinel that watches them.
type RedisSentinel struct {
	Master, Replica, Sentinel *RedisServer
}

// PrivateSentinel starts a RedisSentinel, or skips the test like PrivateRedis.
func PrivateSentinel(t testing.TB) *RedisSentinel {
	t.Helper()
	g := &RedisSentinel{Master: PrivateRedis(t)}
	g.Replica = g.Master.Replica()
	g.Sentinel = startRedis(t, []string{
		"sentinel monitor main 127.0.0.1 " + g.Master.port + " 1",
		"sentinel down-after-milliseconds main 1000",
		"sentinel failover-timeout main 2000",
	}, "--sentinel")
	return g
}

// URL returns a value for --redis.
func (g *RedisSentinel) URL() string { return g.Sentinel.URL() + "?master_name=main" }

// Lag brings the replica up to date and then cuts it off, so that a failover
// loses every later write.
func (g *RedisSentinel) Lag() {
	g.Master.t.Helper()
	marker := time.Now().String()
	g.Master.Do("set", "replicated", marker)
	g.Replica.await(marker, "mget", "replicated")
	g.Sentinel.await("master-link-status ok", "sentinel", "replicas", "main")
	g.Replica.Do("config", "set", "masterauth", "wrong", "masteruser", "nobody")
	g.Replica.Do("client", "kill", "type", "master")
}

// Failover kills the master and waits until the Sentinel has promoted the replica.
func (g *RedisSentinel) Failover() {
	g.Master.t.Helper()
	g.Sentinel.await("master-link-status", "sentinel", "replicas", "main")
	g.Master.Kill()
	g.Sentinel.await(g.Replica.port, "sentinel", "get-master-addr-by-name", "main")
	g.Master, g.Replica = g.Replica, g.Master
}

// RedisCluster is a Redis Cluster of three masters.
type RedisCluster struct {
	Nodes []*RedisServer
}

// PrivateCluster starts a RedisCluster with extra lines of configuration, or
// skips the test like PrivateRedis.
func PrivateCluster(t testing.TB, config ...string) *RedisCluster {
	t.Helper()
	const nodes, slots = 3, 16384
	c := &RedisCluster{}
	for i := range nodes {
		bus := unusedPort(t)
		node := PrivateRedis(t, append([]string{"cluster-enabled yes", "cluster-port " + bus}, config...)...)
		node.Do("cluster", "addslotsrange", i*slots/nodes, (i+1)*slots/nodes-1)
		node.Do("cluster", "set-config-epoch", i+1)
		for _, earlier := range c.Nodes {
			earlier.Do("cluster", "meet", "127.0.0.1", node.port, bus)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes {
		node.await("cluster_state:ok", "cluster", "info")
	}
	return c
}

// URL returns a value for --redis.
func (c *RedisCluster) URL() string { return c.Nodes[0].URL() }

// EachRedis runs a parallel subtest on each kind of Redis: the one of [Redis], a
// private redis-server, a Sentinel and a cluster.
func EachRedis(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	for name, start := range map[string]func(testing.TB) string{
		"default":  Redis,
		"server":   func(t testing.TB) string { return PrivateRedis(t).URL() },
		"sentinel": func(t testing.TB) string { return PrivateSentinel(t).URL() },
		"cluster":  func(t testing.TB) string { return PrivateCluster(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

package testrig

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy is a TCP link to a server that a test can slow down, cut or make lose replies.
type Proxy struct {
	listener  net.Listener
	server    string
	readReply func(io.Reader) ([]byte, error)
	running   sync.WaitGroup

	delay   atomic.Int64
	drop    atomic.Bool
	stalled atomic.Bool

	mu    sync.Mutex
	link  context.Context // ends when the link is cut
	sever context.CancelFunc
}

// NewProxy starts a proxy to the server at host:port.
func NewProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	p := listenProxy(t, server)
	p.readReply = func(r io.Reader) ([]byte, error) {
		reply := make([]byte, 16<<10)
		n, err := r.Read(reply)
		return reply[:n], err
	}
	p.running.Go(p.accept)
	return p
}

// NewKafkaProxy starts a proxy to a lone plaintext broker at ip:port. Clients
// connect to the address that a broker advertises, so the proxy puts its own
// in the replies.
func NewKafkaProxy(t testing.TB, broker string) *Proxy {
	t.Helper()
	p := listenProxy(t, broker)
	advertised, own := wireAddress(broker), wireAddress(p.Addr())
	p.readReply = func(r io.Reader) ([]byte, error) {
		var size [4]byte
		if _, err := io.ReadFull(r, size[:]); err != nil {
			return nil, err
		}
		reply := append(size[:], make([]byte, binary.BigEndian.Uint32(size[:]))...)
		_, err := io.ReadFull(r, reply[len(size):])
		return bytes.ReplaceAll(reply, advertised, own), err
	}
	p.running.Go(p.accept)
	return p
}

func wireAddress(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

func listenProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{listener: listener, server: server}
	p.Heal()
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		p.running.Wait()
	})
	return p
}

// Addr returns the host:port that clients connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Slow holds back every reply for the given time.
func (p *Proxy) Slow(delay time.Duration) { p.delay.Store(int64(delay)) }

// DropReplies lets requests reach the server, and closes a connection instead of passing on its reply.
func (p *Proxy) DropReplies() { p.drop.Store(true) }

// Stall lets requests reach the server and holds back the replies, so that clients time out.
func (p *Proxy) Stall() { p.stalled.Store(true) }

// Cut closes every connection, and each new one at once.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sever()
}

// Heal ends every fault.
func (p *Proxy) Heal() {
	p.delay.Store(0)
	p.drop.Store(false)
	p.stalled.Store(false)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link == nil || p.link.Err() != nil {
		p.link, p.sever = context.WithCancel(context.Background())
	}
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		link := p.link
		p.mu.Unlock()
		p.running.Go(func() { p.relay(link, client) })
	}
}

func (p *Proxy) relay(link context.Context, client net.Conn) {
	ctx, hangUp := context.WithCancel(link)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.server)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	p.running.Go(func() {
		_, _ = io.Copy(server, client)
		hangUp()
	})
	for {
		reply, err := p.readReply(server)
		if err != nil || p.drop.Load() {
			return
		}
		for due := time.Now().Add(time.Duration(p.delay.Load())); ctx.Err() == nil && (p.stalled.Load() || time.Now().Before(due)); {
			time.Sleep(time.Millisecond)
		}
		if _, err := client.Write(reply); err != nil {
			return
		}
	}
}

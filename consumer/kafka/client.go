// Package kafka reads and writes raw Kafka records. Package consumer decodes them.
//
// A Client answers questions about topics and opens the three long-lived parts:
// a Group, which says which partitions are this worker's; a Stream, which reads
// partitions from offsets of the caller's choosing; and a Producer.
package kafka

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Client talks to one cluster, and is safe for concurrent use. Its own methods
// return passing failures to the caller: see Temporary.
type Client struct {
	options Options
	tls     *tls.Config
	sasl    sasl.Mechanism

	mu   sync.Mutex
	idle map[string][]*conn // by address; nil once closed
}

// NewClient checks the options and reads the TLS files. It connects on first use.
func NewClient(options Options) (*Client, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	c := &Client{options: options, idle: make(map[string][]*conn)}
	var err error
	if c.tls, err = options.tlsConfig(); err != nil {
		return nil, err
	}
	if c.sasl, err = options.mechanism(); err != nil {
		return nil, err
	}
	return c, nil
}

// Close drops the idle connections. Close streams, groups and producers first.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, links := range c.idle {
		for _, link := range links {
			_ = link.Close()
		}
	}
	c.idle = nil
}

// broker is a kmsg.Requestor for one broker, on the client's pooled connections.
// Its responses must hold no byte slices, and its requests must be safe to repeat.
type broker struct {
	client  *Client
	address string
}

func (b broker) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if link := b.takeIdle(); link != nil {
		// Brokers close idle connections, so a failure here says little.
		if response, err := b.ask(ctx, link, request); !Temporary(err) {
			return response, err
		}
	}
	link, err := b.client.dial(ctx, b.address)
	if err != nil {
		return nil, err
	}
	return b.ask(ctx, link, request)
}

func (b broker) takeIdle() *conn {
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	links := b.client.idle[b.address]
	if len(links) == 0 {
		return nil
	}
	b.client.idle[b.address] = links[:len(links)-1]
	return links[len(links)-1]
}

func (b broker) ask(ctx context.Context, link *conn, request kmsg.Request) (kmsg.Response, error) {
	response, err := link.Request(ctx, request)
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	if err != nil || b.client.idle == nil {
		_ = link.Close()
	} else {
		b.client.idle[b.address] = append(b.client.idle[b.address], link)
	}
	return response, err
}

// anyBroker is a kmsg.Requestor that asks the configured brokers until one answers.
type anyBroker struct{ client *Client }

func (a anyBroker) Request(ctx context.Context, request kmsg.Request) (response kmsg.Response, err error) {
	seeds := a.client.options.Brokers
	for _, i := range rand.Perm(len(seeds)) {
		if response, err = (broker{a.client, seeds[i]}).Request(ctx, request); !Temporary(err) {
			break
		}
	}
	return response, err
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

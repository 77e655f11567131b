package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	clientID      = "freshet"
	maxReplyBytes = 256 << 20
	// readStep is how much of a reply must arrive within one timeout, so that a slow link still makes progress.
	readStep = 256 << 10
)

// newestVersions holds, for each request, the newest version whose fields this package fills in.
var newestVersions = map[kmsg.Key]int16{
	kmsg.Produce: 9, kmsg.Fetch: 13, kmsg.ListOffsets: 6, kmsg.Metadata: 12,
	kmsg.FindCoordinator: 3, kmsg.Heartbeat: 3, kmsg.LeaveGroup: 2, kmsg.DescribeGroups: 4,
	kmsg.CreateTopics: 7, kmsg.CreatePartitions: 3, kmsg.DeleteRecords: 2, kmsg.InitProducerID: 4,
	kmsg.SASLHandshake: 1, kmsg.SASLAuthenticate: 1,
}

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

// conn is an authenticated connection that carries one request at a time.
//
// It exchanges kmsg messages because kafka-go's own have no topic ids and no
// DeleteRecords, serve metadata from a cache, and allocate for each record.
type conn struct {
	net.Conn
	address  string
	timeout  time.Duration
	versions map[kmsg.Key]int16
	serial   int32
	buffer   []byte
	hint     string // what it may mean if the broker hangs up now
}

func (c *Client) dial(ctx context.Context, address string) (*conn, error) {
	socket, err := (&net.Dialer{Timeout: c.options.Timeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		fix := "check --brokers, and that Kafka is running"
		if !slices.Contains(c.options.Brokers, address) {
			fix = "the cluster advertises this address: check that the broker is running, and its advertised.listeners"
		}
		return nil, passingf("cannot reach Kafka at %s: %w; %s", address, err, fix)
	}
	link := &conn{Conn: socket, address: address, timeout: c.options.Timeout}
	link.hint = "; if this port needs TLS, add --kafka-tls"
	if c.tls != nil {
		config := c.tls.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
		link.Conn = tls.Client(socket, config)
		link.hint = "; if this port has no TLS, leave out --kafka-tls, and if it needs a client certificate, add --kafka-cert"
	}
	if err := link.greet(ctx, c.sasl); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return link, nil
}

func (c *conn) greet(ctx context.Context, mechanism sasl.Mechanism) error {
	request := kmsg.NewPtrApiVersionsRequest()
	offer, err := request.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	c.versions = make(map[kmsg.Key]int16)
	for _, api := range offer.ApiKeys {
		key := kmsg.Key(api.ApiKey)
		c.versions[key] = min(api.MaxVersion, newestVersions[key])
	}
	if mechanism == nil {
		c.hint = "; if this port needs SASL, add --kafka-sasl"
		return nil
	}
	c.hint = "; if this port has no SASL, leave out --kafka-sasl"
	return c.authenticate(ctx, mechanism)
}

func (c *conn) authenticate(ctx context.Context, mechanism sasl.Mechanism) error {
	handshake, err := (&kmsg.SASLHandshakeRequest{Mechanism: mechanism.Name()}).RequestWith(ctx, c)
	switch {
	case err != nil:
		return err
	case kafkago.Error(handshake.ErrorCode) == kafkago.UnsupportedSASLMechanism:
		return fmt.Errorf("SASL %s is not offered by Kafka at %s: set --kafka-sasl to one of: %s",
			mechanism.Name(), c.address, strings.ToLower(strings.Join(handshake.SupportedMechanisms, ", ")))
	case handshake.ErrorCode != 0:
		return fmt.Errorf("no SASL is expected by Kafka at %s: leave out --kafka-sasl, or use the SASL port in --brokers", c.address)
	}
	session, answer, err := mechanism.Start(ctx)
	for done := false; err == nil && !done; {
		var reply *kmsg.SASLAuthenticateResponse
		c.hint = "; check --kafka-user and --kafka-password, or leave out --kafka-sasl if this port has none"
		if reply, err = (&kmsg.SASLAuthenticateRequest{SASLAuthBytes: answer}).RequestWith(ctx, c); err != nil {
			return err
		}
		if reply.ErrorCode != 0 {
			return fmt.Errorf("the credentials were refused by Kafka at %s: check --kafka-user, --kafka-password and --kafka-sasl", c.address)
		}
		done, answer, err = session.Next(ctx, reply.SASLAuthBytes)
	}
	if err != nil {
		return fmt.Errorf("SASL %s with Kafka at %s: %w", mechanism.Name(), c.address, err)
	}
	return nil
}

// Request implements kmsg.Requestor. Byte slices in the response last until
// the next request. After an error the connection is of no further use.
func (c *conn) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	request.SetVersion(c.versions[kmsg.Key(request.Key())])
	c.serial++
	c.buffer = formatter.AppendRequest(c.buffer[:0], request, c.serial)
	patience := c.timeout
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		patience += time.Duration(fetch.MaxWaitMillis) * time.Millisecond
	}
	err := c.exchange(patience)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	c.hint = ""
	response := request.ResponseKind()
	reply := kbin.Reader{Src: c.buffer}
	serial := reply.Int32()
	if response.IsFlexible() {
		kmsg.SkipTags(&reply)
	}
	if serial != c.serial || response.ReadFrom(reply.Src) != nil {
		return nil, passingf("cannot read the %s reply of Kafka at %s", kmsg.NameForKey(request.Key()), c.address)
	}
	return response, nil
}

// exchange sends the buffer and replaces it with the reply.
func (c *conn) exchange(patience time.Duration) error {
	_ = c.SetDeadline(time.Now().Add(patience)) // fails only on a closed connection, as the write then does
	var head [4]byte
	_, err := c.Write(c.buffer)
	if err == nil {
		_, err = io.ReadFull(c, head[:])
	}
	if err != nil {
		return linkError(c.address, err, c.hint)
	}
	const tlsAlert = 0x15
	if head[0] == tlsAlert {
		return fmt.Errorf("TLS is expected by Kafka at %s: add --kafka-tls", c.address)
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > maxReplyBytes {
		return fmt.Errorf("the server at %s does not answer as Kafka does: check --brokers", c.address)
	}
	c.buffer = slices.Grow(c.buffer[:0], int(size))[:size]
	for step := range slices.Chunk(c.buffer, readStep) {
		if _, err := io.ReadFull(c, step); err != nil {
			return linkError(c.address, err, "")
		}
		_ = c.SetDeadline(time.Now().Add(patience))
	}
	return nil
}

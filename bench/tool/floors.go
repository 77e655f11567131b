package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	json "github.com/goccy/go-json"
	"github.com/redis/go-redis/v9"
	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"
)

// The floors use none of Freshet's code.

type servers struct{ broker, topic, redis, namespace string }

func serverFlags() *servers {
	s := new(servers)
	flag.StringVar(&s.broker, "brokers", "127.0.0.1:9092", "a broker")
	flag.StringVar(&s.topic, "topics", "events", "the topic")
	flag.StringVar(&s.redis, "redis", "redis://127.0.0.1:6379", "Redis's URL")
	flag.StringVar(&s.namespace, "namespace", "freshet", "the start of every key")
	return s
}

func (s *servers) openRedis() (*redis.Client, error) {
	opts, err := redis.ParseURL(s.redis)
	if err != nil {
		return nil, err
	}
	return redis.NewClient(opts), nil
}

func (s *servers) topKey(user string) string { return s.namespace + ":top:" + user }

type record struct{ User, Item, Type, Time string }

// consume decodes a topic from its start, with a goroutine for each partition,
// and calls handle with each fetch. Without follow it stops at the end.
func (s *servers) consume(ctx context.Context, follow bool, handle func([]record) error) error {
	partitions, err := kafkago.LookupPartitions(ctx, "tcp", s.broker, s.topic)
	if err != nil {
		return err
	}
	done := make(chan error, len(partitions))
	for _, partition := range partitions {
		go func() {
			// kafka-go leaves records unread if they come with a high watermark from before
			// they were written, and the connection is then out of step for good.
			offset, err := int64(0), io.ErrNoProgress
			for errors.Is(err, io.ErrNoProgress) {
				offset, err = s.consumePartition(ctx, partition.ID, offset, follow, handle)
			}
			done <- err
		}()
	}
	for range partitions {
		if err := <-done; err != nil {
			return err
		}
	}
	return nil
}

// consumePartition reads on one connection, and returns the offset that it reached.
func (s *servers) consumePartition(ctx context.Context, partition int, offset int64, follow bool, handle func([]record) error) (int64, error) {
	conn, err := kafkago.DialLeader(ctx, "tcp", s.broker, s.topic, partition)
	if err != nil {
		return offset, err
	}
	defer func() { _ = conn.Close() }()
	end, err := conn.ReadLastOffset()
	if err == nil {
		_, err = conn.Seek(offset, kafkago.SeekAbsolute)
	}
	var records []record
	value := make([]byte, 1<<10)
	for err == nil && (follow || offset < end) {
		batch := conn.ReadBatchWith(kafkago.ReadBatchConfig{MinBytes: 1, MaxBytes: 1 << 20, MaxWait: time.Second})
		for records = records[:0]; err == nil; {
			var n int
			// After a fetch that ended within a batch, the next one starts that batch again.
			if n, err = batch.Read(value); err == nil && batch.Offset() > offset {
				offset = batch.Offset()
				records = append(records, record{})
				err = json.Unmarshal(value[:n], &records[len(records)-1])
			}
		}
		err = errors.Join(unlessEnd(err), unlessEnd(batch.Close()), handle(records))
	}
	return offset, err
}

// unlessEnd drops the errors with which kafka-go ends a batch. It is a timeout if the fetch took all of MaxWait.
func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, kafkago.RequestTimedOut) {
		return nil
	}
	return err
}

// fetch reads and decodes a topic, and does nothing else.
func fetch() func(context.Context) error {
	s := serverFlags()
	return func(ctx context.Context) error {
		var events atomic.Int64
		if err := s.consume(ctx, false, func(records []record) error {
			events.Add(int64(len(records)))
			return nil
		}); err != nil {
			return err
		}
		return result{"events": events.Load()}.print()
	}
}

// relay answers each event with one SET of a list of the usual size, without the event's item.
func relay() func(context.Context) error {
	s := serverFlags()
	return func(ctx context.Context) error {
		client, err := s.openRedis()
		if err != nil {
			return err
		}
		rest := strings.Repeat(`,{"id":"other","score":0.012345}`, listSize-1)
		return s.consume(ctx, true, func(records []record) error {
			pipe := client.Pipeline()
			for _, r := range records {
				first := "even"
				if r.Item == first {
					first = "odd"
				}
				pipe.Set(ctx, s.topKey(r.User), `{"items":[{"id":"`+first+`","score":0.1}`+rest+`]}`, 0)
			}
			_, err := pipe.Exec(ctx)
			return err
		})
	}
}

// readChunks times reading a number of bytes of checkpoint from Redis. It goes by
// the size because Redis also holds older chunks, which a restart does not read.
func readChunks() func(context.Context) error {
	s := serverFlags()
	size := flag.Int64("bytes", 0, "the checkpoint's size")
	return func(ctx context.Context) error {
		client, err := s.openRedis()
		if err != nil {
			return err
		}
		keys, err := client.Keys(ctx, s.namespace+":chunk:*").Result()
		for n, left := 0, *size; err == nil; n++ {
			if left <= 0 {
				keys = keys[:n]
				break
			}
			if n == len(keys) {
				return fmt.Errorf("the chunks hold %d bytes fewer than -bytes", left)
			}
			var length int64
			length, err = client.StrLen(ctx, keys[n]).Result()
			left -= length
		}
		if err != nil {
			return err
		}
		start := time.Now()
		var readers errgroup.Group
		readers.SetLimit(runtime.GOMAXPROCS(0))
		for some := range slices.Chunk(keys, 4) {
			readers.Go(func() error { return client.MGet(ctx, some...).Err() })
		}
		if err := readers.Wait(); err != nil {
			return err
		}
		return result{"seconds": time.Since(start).Seconds()}.print()
	}
}

// Package web is a worker's HTTP server: the API, health, metrics and the dashboard.
//
// A request passes the guard (guard.go) and finds its route (routes.go). A
// question (questions.go) is answered by this worker's engine if it holds the
// user, else by the worker that does (peers.go), else from the checkpoint
// (spare.go). Posted events are checked (events.go) and go to Kafka (producers.go).
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"example.com/freshet/internal/worker"
)

// Limits on a request's time and size. Those on counts are with their routes.
const (
	headerTimeout  = 5 * time.Second
	readTimeout    = 20 * time.Second
	answerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 256 << 10
)

// Config is all that a server needs.
type Config struct {
	Options
	// Worker has the settings of the worker that is served.
	Worker worker.Config
	// Demo lets the dashboard send clicks.
	Demo bool
	// Featured are the users that the dashboard offers first.
	Featured []string
}

// Server serves one worker.
type Server struct {
	config   Config
	log      *zap.Logger
	listener net.Listener // nil when off

	directory *directory
	peers     *peers
	spare     *spare
	producers *producers
	bodies    *semaphore.Weighted
	trend     trend

	// Serve sets these.
	worker   *worker.Worker
	workerID string
	metrics  *metrics
}

// Listen checks the settings and takes the address. The worker comes later,
// since it has to know that address. Close the server when done with it.
func Listen(ctx context.Context, config Config) (*Server, error) {
	err := config.Validate()
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, log: config.Worker.Log, bodies: semaphore.NewWeighted(maxBodiesBytes)}
	s.directory = &directory{options: config.Worker.Redis}
	s.peers, s.spare = newPeers(config.Token), newSpare(s.directory, config.Worker.Engine)
	if s.producers, err = newProducers(config.Worker); err != nil {
		return nil, err
	}
	if !config.off() {
		if s.listener, err = s.listen(ctx); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Advertised is the worker's [worker.Config.Address], or empty when the server is off.
func (s *Server) Advertised() string {
	if s.listener == nil {
		return ""
	}
	return s.config.advertised(s.listener.Addr().(*net.TCPAddr))
}

// URL is where a browser on this machine finds the dashboard, or empty when the server is off.
func (s *Server) URL() string {
	if s.listener == nil {
		return ""
	}
	address := *s.listener.Addr().(*net.TCPAddr)
	if everywhere(&address) {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// Serve answers for a worker until the context ends, and then lets the requests under way finish.
func (s *Server) Serve(ctx context.Context, w *worker.Worker) error {
	if s.listener == nil {
		return nil
	}
	s.worker, s.workerID = w, w.Stats().ID
	s.metrics = newMetrics(w, &s.trend)
	server := &http.Server{
		Handler: s.handler(), ErrorLog: zap.NewStdLog(s.log), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: readTimeout + 2*answerTimeout, IdleTimeout: idleTimeout,
	}
	s.log.Info("serving HTTP", zap.String("url", s.URL()), zap.Stringer("listening", s.listener.Addr()))

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() {
		s.trend.follow(ctx, w)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), headerTimeout)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // The listener is closed already.
		}
	})
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close releases the address and the connections.
func (s *Server) Close() {
	if s.listener != nil {
		_ = s.listener.Close() // Serve may have closed it.
	}
	s.peers.client.CloseIdleConnections()
	s.producers.close()
	s.directory.close()
}

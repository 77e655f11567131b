package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/internal/worker"
)

const (
	usualAddress = "127.0.0.1:8080"
	// siblingWait is how long a worker that has just taken a port may need to say so in Redis.
	siblingWait = 3 * time.Second
)

// listen takes the address of the options. It takes a free port instead only
// when no port was asked for, or when another worker of the namespace has that
// one: scaling out is starting more workers with the same settings.
func (s *Server) listen(ctx context.Context) (net.Listener, error) {
	asked := s.config.Address
	if asked == Auto {
		asked = usualAddress
	}
	address, err := net.ResolveTCPAddr("tcp", asked)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	if !address.IP.IsLoopback() && s.config.Token == "" && !s.config.HealthOnly {
		return nil, fmt.Errorf("--http %s can be reached from other machines, so it needs a token: set --http-token "+
			"(or FRESHET_HTTP_TOKEN, or --http-token-file), or serve only health and metrics with --http-health-only", asked)
	}
	for deadline := time.Now().Add(siblingWait); ; time.Sleep(siblingWait / 20) {
		listener, err := net.ListenTCP("tcp", address)
		taken := errors.Is(err, syscall.EADDRINUSE) && address.Port != 0
		switch {
		case err == nil:
			return listener, nil
		case taken && (s.config.Address == Auto || s.siblingHas(ctx, address)):
			s.log.Info("the HTTP port is in use, so taking a free one", zap.String("address", asked))
			address.Port = 0
		case !taken || time.Now().After(deadline) || ctx.Err() != nil:
			return nil, fmt.Errorf("%w; choose another address with --http, or none with --http off", err)
		}
	}
}

// siblingHas reports whether a worker on this machine says that it serves at an address.
func (s *Server) siblingHas(ctx context.Context, address *net.TCPAddr) bool {
	return slices.ContainsFunc(s.directory.current(ctx).workers, func(w worker.Stats) bool {
		return w.Host == worker.Host() && w.Address == s.config.advertised(address)
	})
}

// advertised is where other workers reach a listener.
func (o Options) advertised(listener *net.TCPAddr) string {
	if _, _, err := net.SplitHostPort(o.Advertise); err == nil {
		return o.Advertise
	}
	host := strings.Trim(o.Advertise, "[]")
	switch {
	case host != "":
	case everywhere(listener):
		host = machineAddress()
	default:
		host = listener.IP.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(listener.Port))
}

func everywhere(listener *net.TCPAddr) bool { return listener.IP == nil || listener.IP.IsUnspecified() }

// machineAddress is that of the first interface that other machines may reach, IPv4 if there is one.
func machineAddress() string {
	best := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	addresses, _ := net.InterfaceAddrs() // Without any, peers answer from the checkpoint.
	for _, address := range addresses {
		prefix, _ := netip.ParsePrefix(address.String())
		if ip := prefix.Addr(); ip.IsGlobalUnicast() && (best.IsLoopback() || ip.Is4() && !best.Is4()) {
			best = ip
		}
	}
	return best.String()
}

// isLoopback reports whether a host, with or without a port, can only mean the machine that it is used on.
func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

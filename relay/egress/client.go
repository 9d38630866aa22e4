package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

const (
	// KeptResponse is how much of a response is recorded, in bytes.
	KeptResponse = 1024
	// drainedResponse is how much more is read to keep the connection usable.
	drainedResponse = 64 << 10
	// bodyGrace is how long a response's body may take once its status has come.
	bodyGrace    = time.Second
	maxIdleConns = 2048
)

var errResent = errors.New("the connection closed before a response")

// Client posts to tenants' URLs. It follows no redirect and uses no proxy,
// since either would skip the check of the address dialled.
type Client struct {
	timeout  time.Duration
	resolver *net.Resolver // nil is the system's

	// A pooled connection is not checked again, so each set of rules has its own pool.
	mu    sync.RWMutex
	pools map[string]*http.Transport
}

// NewClient makes a client whose connections take no longer than timeout to open.
func NewClient(timeout time.Duration) *Client {
	return &Client{timeout: timeout, pools: map[string]*http.Transport{}}
}

// Request is one POST on behalf of a tenant with the grants in Allowed.
type Request struct {
	URL      string
	Header   http.Header
	Body     []byte
	Allowed  []netip.Prefix
	Deadline time.Time
}

// Post sends the request and says how it went.
func (c *Client) Post(ctx context.Context, r Request) Result {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(time.Until(r.Deadline), func() { cancel(context.DeadlineExceeded) })
	defer timer.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return failure(errors.Unwrap(err)) // without the URL, which may hold a token
	}
	req.Header = r.Header
	resendOnce(req)

	resp, err := c.pool(req.URL.Scheme == "http", r.Allowed).RoundTrip(req)
	if err != nil {
		return failure(err)
	}
	defer func() { _ = resp.Body.Close() }()

	result := answered(resp)
	// The status decides. A body that fails or trickles only shortens what is kept.
	if resp.Body != http.NoBody && resp.StatusCode != http.StatusSwitchingProtocols {
		timer.Reset(min(bodyGrace, time.Until(r.Deadline)))
		result.Response, _ = io.ReadAll(io.LimitReader(resp.Body, KeptResponse))
		_, _ = io.CopyN(io.Discard, resp.Body, drainedResponse)
	}
	return result
}

// resendOnce keeps a receiver that closes an idle connection just as it is
// reused from costing a rung. A nil Idempotency-Key is not sent, but lets
// net/http repeat the request; it would do so on every idle connection in turn.
func resendOnce(req *http.Request) {
	if _, set := req.Header["Idempotency-Key"]; !set {
		req.Header["Idempotency-Key"] = nil
	}
	rewind, resent := req.GetBody, false
	req.GetBody = func() (io.ReadCloser, error) {
		if resent {
			return nil, errResent
		}
		resent = true
		return rewind()
	}
}

func (c *Client) pool(plainHTTP bool, allowed []netip.Prefix) *http.Transport {
	key := make([]byte, 0, 128)
	if plainHTTP {
		key = append(key, "http"...)
	}
	for _, grant := range allowed {
		key = grant.AppendTo(append(key, ' '))
	}
	c.mu.RLock()
	pool := c.pools[string(key)]
	c.mu.RUnlock()
	if pool != nil {
		return pool
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pools[string(key)] == nil {
		c.pools[string(key)] = c.newPool(plainHTTP, allowed)
	}
	return c.pools[string(key)]
}

func (c *Client) newPool(plainHTTP bool, allowed []netip.Prefix) *http.Transport {
	dialer := &net.Dialer{
		Timeout:  c.timeout,
		Resolver: c.resolver,
		// Control sees the very address that is dialled, so no DNS answer can slip past.
		Control: func(_, address string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return checkAddr(target.Addr(), plainHTTP, allowed)
		},
	}
	return &http.Transport{
		DialContext:            dialer.DialContext,
		TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(1024)},
		TLSHandshakeTimeout:    c.timeout,
		MaxIdleConns:           maxIdleConns,
		MaxIdleConnsPerHost:    maxIdleConns,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}
}

// Close ends the idle connections.
func (c *Client) Close() {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, pool := range c.pools {
		pool.CloseIdleConnections()
	}
}

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	answerTimeout = 30 * time.Second
	// refusalPause keeps a refused sender from spinning.
	refusalPause = 100 * time.Millisecond
)

// traffic describes what to send.
type traffic struct {
	stories     []*story // one is picked at random each time; none means plain payments
	tenants     span     // likewise; empty means all
	connections int
	// rate is in stories a second, whatever the system answers. With 0, each
	// connection sends its next event as soon as the last is answered.
	rate     int
	duration time.Duration
	age      time.Duration // of the stories when they are sent, which shows in their ids
	while    func() bool   // if set, paced traffic ends as soon as this is false
}

// connection is one sender. It writes HTTP by hand, as net/http's client would
// take a large part of the cores that the sender shares with what it measures.
type connection struct {
	system        *system
	address       string
	conn          net.Conn
	reader        *bufio.Reader
	ids           []byte
	body, request []byte
}

// send plays traffic to the system as part of flow f, and returns when the last event is answered.
func (s *system) send(ctx context.Context, f *flow, t traffic) error {
	if t.tenants.size() == 0 {
		t.tenants = span{0, len(s.tenants)}
	}
	if t.stories == nil {
		t.stories = []*story{s.payment}
	}
	connections := make([]*connection, t.connections)
	for i := range connections {
		connections[i] = &connection{system: s, address: s.addresses[i%len(s.addresses)]}
		defer connections[i].close()
		if err := connections[i].dial(); err != nil {
			return fmt.Errorf("connect to %s: %w", s.name, err)
		}
	}

	// The time starts with the first event, so that even the shortest run sends one.
	end := sync.OnceValue(func() time.Duration { return time.Since(epoch) + t.duration })
	next := func() (time.Duration, bool) {
		now := time.Since(epoch)
		return now, now < end() && ctx.Err() == nil
	}
	if t.rate > 0 {
		releases := pace(ctx, t)
		next = func() (time.Duration, bool) {
			at, more := <-releases
			return at, more
		}
	}
	var senders sync.WaitGroup
	for _, c := range connections {
		senders.Go(func() {
			for at, more := next(); more; at, more = next() {
				c.play(f, t, at)
			}
		})
	}
	senders.Wait()
	return nil
}

// pace releases events at the traffic's rate. It never waits for a connection,
// and an event's latency counts from its release, so a stall hides nothing.
func pace(ctx context.Context, t traffic) <-chan time.Duration {
	total := max(1, int(t.duration.Seconds()*float64(t.rate)))
	releases := make(chan time.Duration, total)
	go func() {
		defer close(releases)
		start := time.Now()
		for i := 0; i < total && ctx.Err() == nil && (i == 0 || t.while == nil || t.while()); i++ {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(t.rate))))
			releases <- time.Since(epoch)
		}
	}()
	return releases
}

// play sends the events of one of the stories in order, and stops at the first that is refused.
func (c *connection) play(f *flow, t traffic, at time.Duration) {
	//nolint:gosec // nothing here is secret
	st, tenant := t.stories[rand.IntN(len(t.stories))], t.tenants.first+rand.IntN(t.tenants.size())
	owner := &c.system.tenants[tenant]
	c.ids = st.cast(c.ids, owner, time.Now().Add(-t.age))
	for _, e := range st.events {
		serial := f.send(tenant, at)
		if e.quiet {
			f.tally.expectNothing(serial)
		}
		var id []byte
		c.body, id = e.fill(c.body, c.ids, serial)
		c.request = c.system.frame(c.request[:0], owner, e.kind, id, c.body)
		status, err := c.post()
		if err != nil {
			c.close()
		}
		if !f.tally.answer(serial, status) {
			time.Sleep(refusalPause)
			return
		}
		at = time.Since(epoch)
	}
}

func (c *connection) post() (status int, err error) {
	if c.conn == nil {
		if err := c.dial(); err != nil {
			return 0, err
		}
	}
	if err := c.conn.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return 0, err
	}
	if _, err := c.conn.Write(c.request); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(io.Discard, response.Body)
	if _ = response.Body.Close(); response.Close {
		c.close()
	}
	return response.StatusCode, err
}

func (c *connection) dial() (err error) {
	if c.conn, err = net.DialTimeout("tcp", c.address, answerTimeout); err == nil {
		c.reader = bufio.NewReader(c.conn)
	}
	return err
}

func (c *connection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

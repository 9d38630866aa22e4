package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// MaxBody is the largest event accepted, in bytes.
	MaxBody = 4 << 20
	// smallBody is how much of any body is read freely. Beyond it a request takes
	// its size from largeBodyBudget, so merely announcing a large body costs nothing.
	smallBody       = 32 << 10
	largeBodyBudget = 16 << 20
	budgetWait      = 900 * time.Millisecond
)

var (
	errTooLarge = fmt.Errorf("the body is larger than %d MiB", MaxBody>>20)

	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// withBody reads the request's body and lends it to use, which must not keep it.
func (s *Service) withBody(r *http.Request, use func(body []byte) error) error {
	if r.ContentLength > MaxBody {
		return errTooLarge
	}
	buffer := buffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Reset(); buffer.Cap() <= 2*smallBody {
			buffers.Put(buffer)
		}
	}()

	_, err := io.CopyN(buffer, r.Body, smallBody)
	if err == nil {
		size := r.ContentLength
		if size < 0 {
			size = MaxBody
		}
		ctx, cancel := context.WithTimeout(r.Context(), budgetWait)
		defer cancel()
		if s.largeBodies.Acquire(ctx, size) != nil {
			return ErrBusy
		}
		defer s.largeBodies.Release(size)

		buffer.Grow(int(max(r.ContentLength-smallBody, 0)) + bytes.MinRead)
		if _, err = io.CopyN(buffer, r.Body, MaxBody-smallBody+1); err == nil {
			return errTooLarge
		}
	}
	if !errors.Is(err, io.EOF) {
		return &Malformed{errors.New("the body did not arrive whole")}
	}
	return use(buffer.Bytes())
}

package store

import (
	"bytes"
	_ "embed"
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

// The dictionaries have the field names of Stripe's objects and of the relay's events, laid out as they are sent, which
// is most of any event. Packed values cannot be read without these exact bytes, so other words need another format.
var (
	//go:embed packing1.dict
	firstWords []byte // API version 2024-06-20, and the relay's events
	//go:embed packing2.dict
	laterWords []byte // API version 2026-09-30

	// The first byte of a packed value picks one. After it comes an S2 block.
	packDictionaries = map[byte]*s2.Dict{
		1: s2.MakeDict(firstWords, nil),
		2: s2.MakeDict(slices.Concat(laterWords, firstWords), nil),
	}
	packBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}
)

const packFormat = 2

func pack(plain []byte) []byte {
	buffer := packBuffers.Get().(*[16 << 10]byte)
	defer packBuffers.Put(buffer)
	return slices.Concat([]byte{packFormat}, packDictionaries[packFormat].Encode(buffer[:], plain))
}

func unpack(packed []byte) ([]byte, error) {
	if len(packed) == 0 || packDictionaries[packed[0]] == nil {
		return nil, errors.New("stored by a later release")
	}
	return packDictionaries[packed[0]].Decode(nil, packed[1:])
}

// EventData is an event's JSON object, read from events.data.
type EventData []byte

// packData leaves short data as it is, since packing would gain little.
func packData(data []byte) []byte {
	if len(data) < 128 && bytes.HasPrefix(data, []byte("{")) {
		return data
	}
	return pack(data)
}

// ScanBytes undoes packData, for pgx.
func (d *EventData) ScanBytes(stored []byte) (err error) {
	if stored == nil || bytes.HasPrefix(stored, []byte("{")) {
		*d = bytes.Clone(stored)
		return nil
	}
	*d, err = unpack(stored)
	return err
}

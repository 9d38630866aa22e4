package store

import (
	"bytes"
	_ "embed"
	"errors"
	"sync"

	"github.com/klauspost/compress/s2"
)

// packFormat is the first byte of a packed value. After it comes an S2 block that refers to packWords.
const packFormat = 1

// packWords is the field names of Stripe's objects and of the relay's events,
// laid out as they are sent, which is most of any event. Packed values cannot be
// read without these exact bytes: other words need another packFormat.
//
//go:embed packing.dict
var packWords []byte

var (
	packDictionary = s2.MakeDict(packWords, nil)
	packBuffers    = sync.Pool{New: func() any { return new([16 << 10]byte) }}
)

func pack(plain []byte) []byte {
	buffer := packBuffers.Get().(*[16 << 10]byte)
	defer packBuffers.Put(buffer)
	block := packDictionary.Encode(buffer[:], plain)
	return append(append(make([]byte, 0, 1+len(block)), packFormat), block...)
}

func unpack(packed []byte) ([]byte, error) {
	if len(packed) == 0 || packed[0] != packFormat {
		return nil, errors.New("stored by a later release")
	}
	return packDictionary.Decode(nil, packed[1:])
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

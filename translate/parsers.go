package translate

import (
	"sync"
	"weak"

	"github.com/valyala/fastjson"
)

// A parser's buffers grow to many times the size of the body. So bodies over
// maxPooledBody take turns on a single parser, which the next garbage
// collection frees unless it is in use.
const maxPooledBody = 64 << 10

var (
	parsers     fastjson.ParserPool
	largeTurn   sync.Mutex
	largeParser weak.Pointer[fastjson.Parser]
)

func borrowParser(bodySize int) *fastjson.Parser {
	if bodySize <= maxPooledBody {
		return parsers.Get()
	}
	largeTurn.Lock()
	if parser := largeParser.Value(); parser != nil {
		return parser
	}
	return new(fastjson.Parser)
}

func returnParser(parser *fastjson.Parser, bodySize int) {
	if bodySize <= maxPooledBody {
		parsers.Put(parser)
		return
	}
	largeParser = weak.Make(parser)
	largeTurn.Unlock()
}

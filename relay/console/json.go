package console

import (
	"bytes"
	"encoding/json"
	"strings"
)

// The most bytes of a JSON document that are shown, on a page about it and in a list.
const (
	wholeJSON = 64 << 10
	briefJSON = 4 << 10
)

// document is indented JSON, with each line's key apart so that it can be coloured.
type document struct {
	Lines []struct{ Key, Rest string }
	Cut   bool
}

// indentUpTo gives a template function that indents the start of a document.
func indentUpTo(limit int) func([]byte) document {
	return func(data []byte) (d document) {
		// Indenting multiplies the size of what is deeply nested, so a large document stays as it came.
		var indented bytes.Buffer
		if len(data) <= limit && json.Indent(&indented, data, "", "  ") == nil {
			data = indented.Bytes()
		}
		d.Cut = len(data) > limit
		for line := range strings.Lines(string(data[:min(len(data), limit)])) {
			split := strings.Index(line, `": `) + 1
			d.Lines = append(d.Lines, struct{ Key, Rest string }{line[:split], line[split:]})
		}
		return d
	}
}

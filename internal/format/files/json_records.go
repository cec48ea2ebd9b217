package files

import (
	"bufio"
	"io"
	"iter"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// JSONRecords is like [File.Messages], for text that is known to be JSON. An error that ends the text has no line in its origin.
func JSONRecords(text io.Reader) iter.Seq2[batch.Message, error] {
	return func(yield func(batch.Message, error) bool) {
		r := &reader{yield: yield}
		r.fail("", r.readJSON("", bufio.NewReader(text)))
	}
}

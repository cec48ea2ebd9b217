package simulate

import (
	"encoding/binary"
	"math/rand/v2"
)

// cutouts stands in for an alert's three images with random bytes. No filter
// reads them; they are there so that Kafka and the decoder have as much to
// move, and as little to gain from compression, as with real alerts.
type cutouts struct {
	// A generator of their own keeps the night the same without them.
	rng    *rand.ChaCha8
	images [3][]byte
}

// newCutouts returns nil if the options ask for no cutouts.
func newCutouts(opts Options, size int) *cutouts {
	if opts.NoCutouts {
		return nil
	}
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], opts.Seed)
	c := &cutouts{rng: rand.NewChaCha8(seed)}
	for i := range c.images {
		c.images[i] = make([]byte, size)
	}
	return c
}

// next returns fresh images, which are valid until the next call.
func (c *cutouts) next() (science, template, difference []byte) {
	for _, image := range c.images {
		_, _ = c.rng.Read(image) // never fails
	}
	return c.images[0], c.images[1], c.images[2]
}

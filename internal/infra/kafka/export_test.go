package kafka

// In this package's tests, a buffer is overwritten as soon as it is free, so that a record which still uses it shows.
func init() {
	onRecycle = func(buffer []byte) {
		for i := range buffer {
			buffer[i] = Poison
		}
	}
}

// Poison is what a free buffer is filled with.
const Poison = '#'

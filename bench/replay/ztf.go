package replay

import (
	"fmt"
	"os"
	"path/filepath"
)

// ZTF replays all the real ZTF packets in the folder of samples.
func ZTF(shared string) (*Stream, error) { return ztf(shared, "v*") }

// RecurringZTF replays the 38 packets of two objects, so that each object is in a batch hundreds of times.
func RecurringZTF(shared string) (*Stream, error) { return ztf(shared, "v*-ZTF*") }

func ztf(shared, folders string) (*Stream, error) {
	paths, err := glob(shared, "ztf", folders, "*.avro")
	if err != nil {
		return nil, err
	}
	s := &Stream{firstID: 4e18, encode: avroLong}
	decoder := newDecoder("ztf")
	for _, path := range paths {
		packet, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		id, err := alertID(decoder, packet)
		if err == nil {
			err = s.add(packet, id)
		}
		if err != nil {
			return nil, fmt.Errorf("replay %s: %w", path, err)
		}
	}
	return s, nil
}

func glob(shared string, parts ...string) ([]string, error) {
	pattern := filepath.Join(shared, "data", filepath.Join(parts...))
	paths, err := filepath.Glob(pattern)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("no samples match %s", pattern)
	}
	return paths, err
}

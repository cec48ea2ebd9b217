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
	pattern := filepath.Join(shared, "data", "ztf", folders, "*.avro")
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no samples match %s", pattern)
	}
	s := newStream("ztf", 4e18, avroLong, nil)
	for _, path := range paths {
		packet, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := s.add(packet); err != nil {
			return nil, fmt.Errorf("replay %s: %w", path, err)
		}
	}
	return s, nil
}

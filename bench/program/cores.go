package program

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Cores lists some of the cores that this process may use, as taskset takes them. It needs Linux.
func Cores(count int) (string, error) {
	self, err := procfs.Self()
	if err != nil {
		return "", err
	}
	status, err := self.NewStatus()
	if err != nil {
		return "", err
	}
	if len(status.CpusAllowedList) < count {
		return "", fmt.Errorf("this needs %d cores", count)
	}
	var cores []string
	for _, core := range status.CpusAllowedList[:count] {
		cores = append(cores, strconv.FormatUint(core, 10))
	}
	return strings.Join(cores, ","), nil
}

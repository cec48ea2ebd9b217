package live

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// part is one of the programs of a night.
type part struct {
	name    string
	process *process // nil for PostgreSQL and the driver
	pid     int
}

func (n *night) parts() (parts []part) {
	add := func(name string, p *process) { parts = append(parts, part{name, p, p.cmd.Process.Pid}) }
	for _, w := range n.workers {
		add(workerPart, w.process)
	}
	add("Kafka", n.broker)
	add("NATS", n.nats)
	add("server", n.server)
	return append(parts, part{name: postgresPart, pid: n.postgres.Pid()}, part{name: "driver", pid: os.Getpid()})
}

const workerPart, postgresPart = "worker", "PostgreSQL"

// partNames are in the order in which they are reported. The rest is the kernel's own threads, and whatever else the machine runs.
var partNames = []string{workerPart, "Kafka", postgresPart, "NATS", "server", "driver", "the rest"}

func (p part) checkAlive() error {
	if p.process == nil {
		return nil
	}
	select {
	case <-p.process.ended:
		log, _ := os.ReadFile(p.process.log)
		return fmt.Errorf("the %s has ended; it wrote:\n%s", p.name, log[max(len(log)-3000, 0):])
	default:
		return nil
	}
}

// meterReading has the processor time of each part so far, in seconds, and its memory now, in MiB.
type meterReading struct {
	at          time.Time
	cpu, memory map[string]float64
}

// readMeter leaves out any process that ends meanwhile, as PostgreSQL's often do. Their time is then counted as their parent's.
func (n *night) readMeter() meterReading {
	const ticksPerSecond, mebibyte = 100, 1 << 20
	r := meterReading{at: time.Now(), cpu: map[string]float64{}, memory: map[string]float64{}}
	names := map[int]string{}
	for _, p := range n.parts() {
		names[p.pid] = p.name
	}
	all, _ := procfs.AllProcs()
	for _, proc := range all {
		stat, err := proc.Stat()
		name := names[proc.PID]
		switch {
		case err != nil:
		case name == postgresPart || names[stat.PPID] == postgresPart:
			memory, _ := proc.ProcSMapsRollup() // it shares out the memory that these processes have in common
			r.cpu[postgresPart] += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
			r.memory[postgresPart] += float64(memory.Pss) / mebibyte
		case name != "":
			r.cpu[name] += stat.CPUTime()
			r.memory[name] += float64(stat.ResidentMemory()) / mebibyte
		}
	}
	if fs, err := procfs.NewDefaultFS(); err == nil {
		machine, _ := fs.Stat()
		c := machine.CPUTotal
		rest := c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ
		for _, used := range r.cpu {
			rest -= used
		}
		r.cpu["the rest"] = rest
	}
	n.leastDisk = min(n.leastDisk, freeSpace(n.scratch))
	return r
}

// costs describes what each part has used for some alerts, since an earlier reading.
func (r meterReading) costs(before meterReading, alerts int) string {
	var costs []string
	for _, name := range partNames {
		used := max(r.cpu[name]-before.cpu[name], 0)
		costs = append(costs, fmt.Sprintf("%s %.2f (%.0f)", name, used/r.at.Sub(before.at).Seconds(), 1e6*used/float64(max(alerts, 1))))
	}
	return "Cores (and µs an alert): " + strings.Join(costs, ", ") + "."
}

func (r meterReading) memories() string {
	var memories []string
	for _, name := range partNames[:len(partNames)-1] {
		memories = append(memories, fmt.Sprintf("%s %.0f", name, r.memory[name]))
	}
	return "Memory in MiB: " + strings.Join(memories, ", ") + "."
}

// freeSpace returns the free bytes on a folder's disk, or 0 if that is not known.
func freeSpace(dir string) uint64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Bsize)
}

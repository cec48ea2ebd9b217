package live

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// process is a program that runs until it is stopped.
type process struct {
	cmd *exec.Cmd
	log string
	// ended is closed when it exits.
	ended chan struct{}
}

func (r *Rig) start(env []string, program string, args ...string) (*process, error) {
	log, err := os.CreateTemp(r.scratch, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{cmd: exec.Command(program, args...), log: log.Name(), ended: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = env, log, log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // whoever waits for it reports its log
		close(p.ended)
	}()
	return p, nil
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.ended
}

// await polls until a condition holds, and fails if the process ends first or takes minutes.
func (p *process) await(ctx context.Context, what string, holds func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for tick := time.Tick(50 * time.Millisecond); !holds(); {
		select {
		case <-tick:
			continue
		case <-p.ended:
		case <-ctx.Done():
			what += fmt.Sprintf(" (%v)", context.Cause(ctx))
		}
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("waited in vain for %s; %s wrote:\n%s", what, p.cmd.Args[0], log[max(len(log)-3000, 0):])
	}
	return nil
}

// usage is what a process has used so far.
type usage struct {
	cpu  float64 // seconds
	peak float64 // MiB resident
}

func (p *process) usage() (usage, error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := proc.NewStatus()
	return usage{stat.CPUTime(), float64(status.VmHWM) / (1 << 20)}, err
}

// freePorts returns ports on loopback that were free a moment ago.
func freePorts(count int) (ports []string, _ error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

package contest

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Server is a throwaway MariaDB, on a socket of its own.
type Server struct {
	dir, address string
	stop         context.CancelFunc
	exited       chan struct{}
	databases    int
}

// StartServer runs the repository's scripts/mariadb, and waits until the server answers.
func StartServer(ctx context.Context, script string) (*Server, error) {
	dir, err := os.MkdirTemp("", "mariadb")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, address: "root@unix(" + filepath.Join(dir, "socket") + ")/", exited: make(chan struct{})}
	ctx, s.stop = context.WithCancel(ctx)
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, script, "run", dir)
	cmd.Stderr = &log
	go func() {
		defer close(s.exited)
		err := cmd.Run()
		fmt.Fprintln(&log, err)
	}()
	if err := s.await(ctx); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start MariaDB: %w\n%s", err, &log)
	}
	return s, nil
}

func (s *Server) await(ctx context.Context) error {
	for deadline := time.Now().Add(time.Minute); ; {
		_, err := ask(ctx, "mysql", s.address, "SELECT 1")
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-s.exited:
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop kills the server, and removes its files.
func (s *Server) Stop() {
	s.stop()
	<-s.exited
	_ = os.RemoveAll(s.dir)
}

// ask returns one value, over a connection of its own.
func ask(ctx context.Context, driver, address, query string) (answer string, _ error) {
	db, err := sql.Open(driver, address)
	if err != nil {
		return "", err
	}
	defer db.Close()
	err = db.QueryRowContext(ctx, query).Scan(&answer)
	return answer, err
}

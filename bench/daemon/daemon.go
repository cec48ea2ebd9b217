// Package daemon starts the database servers that benchmarks need.
package daemon

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql" // for database/sql
	_ "github.com/jackc/pgx/v5/stdlib" // likewise
)

// cacheSize is the size of PostgreSQL's shared buffers and of MariaDB's buffer pool. The latter holds all of MariaDB's tables and indexes.
const cacheSize = "2G"

// Daemon is a database server that a benchmark has started. It listens on a socket in its own folder.
type Daemon struct {
	*sql.DB
	dir    string
	port   string // PostgreSQL names its socket after it
	cmd    *exec.Cmd
	signal os.Signal // the one that stops it
	ended  chan struct{}
}

// start runs the command, and waits until the server answers at an address.
func (d *Daemon) start(ctx context.Context, driver, address string) error {
	log, err := os.Create(filepath.Join(d.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	d.DB, err = sql.Open(driver, address)
	if err != nil {
		return err
	}
	d.cmd.Stderr = log
	if err := d.cmd.Start(); err != nil {
		return err
	}
	d.ended = make(chan struct{})
	go func() {
		_ = d.cmd.Wait() // its log says why
		close(d.ended)
	}()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for tick := time.Tick(50 * time.Millisecond); d.PingContext(ctx) != nil; {
		select {
		case <-tick:
			continue
		case <-d.ended:
		case <-ctx.Done():
		}
		d.Stop()
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start:\n%s", d.cmd.Path, text)
	}
	return nil
}

// Stop ends the server, and waits for that.
func (d *Daemon) Stop() {
	_ = d.Close()
	_ = d.cmd.Process.Signal(d.signal) // it may have ended already
	<-d.ended
}

// Pid returns the id of the server's first process.
func (d *Daemon) Pid() int { return d.cmd.Process.Pid }

// Run executes some statements in turn.
func (d *Daemon) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := d.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}

// StartMariaDB starts an empty server that has InnoDB.
func StartMariaDB(ctx context.Context, dir string) (*Daemon, error) {
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	data, socket := filepath.Join(dir, "data"), filepath.Join(dir, "socket")
	if err := os.MkdirAll(data, 0o700); err != nil {
		return nil, err
	}
	d := &Daemon{dir: dir, signal: syscall.SIGKILL}
	d.cmd = exec.Command("/usr/sbin/mariadbd", "--no-defaults", "--user="+me.Username, "--datadir="+data, "--tmpdir="+dir, "--socket="+socket,
		"--skip-networking", "--skip-grant-tables", "--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci",
		"--innodb-buffer-pool-size="+cacheSize, "--innodb-log-file-size=1G", "--innodb-sort-buffer-size=64M")
	return d, d.start(ctx, "mysql", "root@unix("+socket+")/?allowAllFiles=true")
}

// StartPostgres starts Debian's PostgreSQL on the data in a folder, which it makes if need be. Commits are durable, as by default.
// Unless port is zero, the server also lets anyone in on that port of 127.0.0.1.
func StartPostgres(ctx context.Context, dir string, port int) (*Daemon, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is valid
	if len(found) == 0 {
		return nil, errors.New("PostgreSQL is not in /usr/lib/postgresql; install postgresql")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	owner, err := postgresOwner(dir)
	if err != nil {
		return nil, err
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(found[len(found)-1], program), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if _, err := os.Stat(filepath.Join(dir, "data")); err != nil {
		out, err := command("initdb", "-D", "data", "-U", "bench", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync").CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("initdb: %w\n%s", err, out)
		}
	}
	d := &Daemon{dir: dir, port: strconv.Itoa(cmp.Or(port, 5432)), signal: syscall.SIGINT}
	hosts := ""
	if port != 0 {
		hosts = "127.0.0.1"
	}
	d.cmd = command("postgres", "-D", "data", "-k", dir, "-h", hosts, "-p", d.port, "-c", "shared_buffers="+cacheSize+"B", "-c", "max_wal_size=4GB")
	return d, d.start(ctx, "pgx", d.URL("postgres"))
}

// URL returns the address of one of PostgreSQL's databases.
func (d *Daemon) URL(database string) string {
	return "postgres://bench@/" + database + "?host=" + d.dir + "&port=" + d.port
}

// postgresOwner gives a folder to the user postgres if this process is root's, as which PostgreSQL refuses to run.
func postgresOwner(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	owner, err := user.Lookup("postgres")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(owner.Uid) // ids are numbers on Linux
	gid, _ := strconv.Atoi(owner.Gid)
	if err := os.Chmod(filepath.Dir(dir), 0o755); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}

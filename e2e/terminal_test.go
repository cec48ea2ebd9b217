//go:build unix

package e2e

import (
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ctrlC, ctrlD, arrowUp = "\x03", "\x04", "\x1b[A"

// terminal is a process on a pty. What its screen was sent is in stderr.
type terminal struct {
	*process
	keyboard *os.File
}

// startOnTerminal leaves standard output off the terminal, so that rows can be told from the rest.
func startOnTerminal(t *testing.T, cmd *exec.Cmd) terminal {
	t.Helper()
	master, slave, err := pty.Open()
	require.NoError(t, err)
	defer slave.Close()
	require.NoError(t, pty.Setsize(master, &pty.Winsize{Rows: 40, Cols: 160}))
	cmd.Stdin, cmd.Stderr, cmd.SysProcAttr = slave, slave, new(childAttributes)
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	p := start(t, cmd)

	// The process counts as running until the screen has all that it wrote.
	ended, drained := p.done, make(chan struct{})
	p.done = drained
	go func() {
		defer close(drained)
		defer master.Close()
		_, _ = io.Copy(&p.stderr, master) // a pty ends with an error
		<-ended
	}()
	return terminal{p, master}
}

func (term terminal) press(keys string) {
	term.t.Helper()
	_, err := term.keyboard.WriteString(keys)
	require.NoError(term.t, err)
}

func TestShellOnATerminal(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	alerts := night(t, "ztf", 2)
	shell := startOnTerminal(t, ann.command("sql"))
	prompts := 0
	answer := func(keys string) {
		t.Helper()
		prompts++
		shell.await("\nztf> ", prompts)
		shell.press(keys)
	}

	shell.await("skysieve> ", 1)
	shell.press("USE ztf;\r")
	answer("SELECT magpfs FROM alerts;\r")
	shell.await("Did you mean magpsf?", 1)
	answer("SELECT abandoned" + ctrlC)

	// Ctrl-C ends a query and not the shell, and the history brings the query back.
	for i, keys := range []string{allZTF + ";\r", arrowUp + "\r"} {
		answer(keys)
		shell.await("Waiting for rows", i+1)
		in.send(alerts[i])
		shell.await(idRow(alerts[i]), 1)
		shell.press(ctrlC)
	}

	answer("CREATE STREAM kept AS\r")
	shell.await("   | ", 1)
	shell.press(allZTF + ";\r")
	answer(ctrlD)
	assert.Zero(t, shell.wait())
	assert.Equal(t, each(alerts, idRow), lines(shell.stdout.String()))
	assert.Contains(t, ann.ok("filter", "show", "kept"), allZTF)
}

func TestRunShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	alerts := night(t, "ztf", 20)
	run := startOnTerminal(t, newCLI(t).command("run", "--stream", "ztf", "--sql", allZTF, alertFiles(t, alerts)))

	require.Zero(t, run.wait())
	assert.Regexp(t, `\d+% \|`, run.stderr.String())
	assert.Contains(t, run.stderr.String(), "20 results from 20 alerts")
	assert.Equal(t, each(alerts, idRow), lines(run.stdout.String()))
}

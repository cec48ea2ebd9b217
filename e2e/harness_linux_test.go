package e2e

import "syscall"

// A test binary that times out runs no clean-ups, and would leave its servers running.
func init() { childAttributes.Pdeathsig = syscall.SIGKILL }

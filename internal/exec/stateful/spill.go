package stateful

// settle checks the size of the job's state, in the middle of an operator's work. The operator must hold no pointer into its state.
// Call it in a loop that can visit any number of keys, such as one over timers.
func (n *node) settle() { n.job.checkStateSize() }

package proc

// FindsAbandoned is true, because nothing outlives the starter of a job object.
func FindsAbandoned() bool { return true }

package change

import "context"

// Drain returns once the changes that are under way have ended. A later one sees a lease taken before this call.
func (j *Journal) Drain(ctx context.Context, dir string) error {
	unlock, err := j.lockWorkspace(ctx, dir)
	if err == nil {
		unlock()
	}
	return err
}

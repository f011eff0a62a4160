package git

import "context"

// Drain returns once the changes that are under way in the working tree at top have ended.
func Drain(ctx context.Context, top string) error {
	l, found := discover(top)
	if !found || !exists(top) || !exists(l.gitDir, "gangway-turn") {
		return nil
	}
	release, err := takeTurnAt(ctx, l.gitDir, "gangway-turn")
	if err == nil {
		release()
	}
	return err
}

// TopAround is the top of the working tree that holds dir, or "".
func TopAround(dir string) string {
	l, _ := discover(dir)
	return l.top
}

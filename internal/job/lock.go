package job

import (
	"context"
	"errors"
	"time"

	"gangway/internal/platform/filelock"
)

const lockPatience = 15 * time.Second

// lock takes a lock that is only ever held briefly, and ends with its holder.
func lock(path string) (unlock func(), err error) {
	unlock, err = filelock.Take(context.Background(), path, lockPatience)
	if errors.Is(err, filelock.ErrNotRegular) {
		return nil, damaged(err)
	}
	return unlock, err
}

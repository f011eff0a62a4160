package daemon

import (
	"io"
	"os"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"

	"gangway/internal/config"
	"gangway/internal/fault"
)

// OpenLog appends to the log file, which only its owner can read, and rotates it.
func OpenLog(settings config.Service) (io.WriteCloser, error) {
	if err := touchLog(settings.LogFile); err != nil {
		return nil, err
	}
	return &lumberjack.Logger{Filename: settings.LogFile, MaxSize: settings.LogMaxMiB, MaxBackups: settings.LogBackups}, nil
}

// touchLog fails now, where every later write would fail unheard.
func touchLog(path string) error {
	// Rotation renames, which must not happen to a device or a link.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.InvalidRequest, "log_file", "The log file %q is not a regular file.", filepath.Base(path)).
			WithHint("Name a file itself, not a folder, link or device.")
	}
	var file *os.File
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err != nil {
		return fault.FromOS(err, filepath.Base(path)).WithHint("Give --log-file or log_file a place that can be written.")
	}
	return file.Close()
}

package job

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// storedStream is one stream as it lay in a spool at one moment. A flood may
// drop a segment after that moment; reading it then gives fs.ErrNotExist.
type storedStream struct {
	spool    spool
	name     string
	segments []int64
	// size counts every byte that the command wrote, dropped ones included.
	size int64
	// terminal says that it was written to one.
	terminal bool
	// begins is where a read with no offset starts.
	begins int64
	// end, if set, is a copy of the stream's last bytes.
	end []byte
}

func (s spool) streams() (stdout, stderr storedStream, err error) {
	stdout, stderr = storedStream{spool: s, name: stdoutName}, storedStream{spool: s, name: stderrName}
	dir, err := s.checked("").OpenDir()
	if err != nil {
		return stdout, stderr, refusal(err)
	}
	defer dir.Close()
	listing, err := dir.Open(".")
	if err != nil {
		return stdout, stderr, err
	}
	defer listing.Close()
	names, err := listing.Readdirnames(-1)
	if err != nil {
		return stdout, stderr, err
	}
	for _, stream := range []*storedStream{&stdout, &stderr} {
		for _, name := range names {
			number, ours := strings.CutPrefix(name, stream.name+".")
			if index, err := strconv.ParseUint(number, 10, 32); ours && err == nil {
				stream.segments = append(stream.segments, int64(index))
			}
		}
		if len(stream.segments) == 0 {
			continue
		}
		slices.Sort(stream.segments)
		last := stream.segments[len(stream.segments)-1]
		info, err := dir.Lstat(segmentName(stream.name, last))
		if err != nil {
			return stdout, stderr, err
		}
		if !info.Mode().IsRegular() || info.Size() > segmentBytes {
			return stdout, stderr, damaged(errors.New("a segment of output is not what the supervisor wrote"))
		}
		stream.size = last*segmentBytes + info.Size()
	}
	return stdout, stderr, nil
}

func (s storedStream) storedBytes() int64 {
	if len(s.segments) == 0 {
		return 0
	}
	dropped := s.segments[len(s.segments)-1] + 1 - int64(len(s.segments))
	return s.size - dropped*segmentBytes
}

// keptFrom is the first offset at or after this one whose byte was not dropped.
func (s storedStream) keptFrom(offset int64) int64 {
	place, _ := slices.BinarySearch(s.segments, offset/segmentBytes)
	if place == len(s.segments) {
		return offset
	}
	return max(offset, s.segments[place]*segmentBytes)
}

// read returns up to limit bytes. It stops at the end, and where bytes were dropped.
func (s storedStream) read(offset int64, limit int) ([]byte, error) {
	if inEnd := offset - (s.size - int64(len(s.end))); inEnd >= 0 && offset < s.size {
		return slices.Clip(s.end[inEnd:min(inEnd+int64(limit), int64(len(s.end)))]), nil
	}
	var found []byte
	for end := min(offset+int64(limit), s.size); offset < end && s.keptFrom(offset) == offset; {
		part := make([]byte, min(end-offset, segmentBytes-offset%segmentBytes))
		file, _, err := s.spool.checked(segmentName(s.name, offset/segmentBytes)).Open()
		if err != nil {
			return nil, refusal(err)
		}
		_, err = file.ReadAt(part, offset%segmentBytes)
		_ = file.Close()
		if errors.Is(err, io.EOF) {
			return nil, damaged(errors.New("a segment of output was cut short"))
		}
		if err != nil {
			return nil, err
		}
		found = append(found, part...)
		offset += int64(len(part))
	}
	return found, nil
}

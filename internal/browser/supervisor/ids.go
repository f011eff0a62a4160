package supervisor

import (
	"encoding/json"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"gangway/internal/browser"
	"gangway/internal/platform/atomicfile"
)

// ids numbers tabs. The count outlives the supervisor, so that an id which a model
// remembers never comes to mean another page.
type ids struct {
	path string
	last atomic.Int64

	mu    sync.Mutex
	saved int64
}

type idFile struct {
	Version int   `json:"version"`
	Last    int64 `json:"last"`
}

func loadIDs(path string) *ids {
	var file idFile
	content, _ := os.ReadFile(path)
	_ = json.Unmarshal(content, &file) // Without a count, it starts anew.
	i := &ids{path: path, saved: file.Last}
	i.last.Store(file.Last)
	return i
}

func (i *ids) next() (number int64, id string) {
	number = i.last.Add(1)
	return number, "t" + strconv.FormatInt(number, 10)
}

// issued reports whether some tab has had the id.
func (i *ids) issued(id string) bool {
	number, err := strconv.ParseInt(id[min(1, len(id)):], 10, 64)
	return err == nil && id[0] == 't' && number >= 1 && number <= i.last.Load()
}

// save comes before any reply that could name a new id.
func (i *ids) save() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	last := i.last.Load()
	if last == i.saved {
		return nil
	}
	err := atomicfile.WriteJSON(i.path, idFile{browser.Version, last})
	if err == nil {
		i.saved = last
	}
	return err
}

package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"gangway/internal/store"
)

// ownEntry is a file or a folder that Gangway makes. Only these are deleted, because the place may hold more.
type ownEntry struct {
	name string
	// holds matches each name that Gangway uses in the folder. It is empty for a file.
	holds string
}

const randomID = `_[a-z2-7]{16}`

func workEntries() []ownEntry {
	return []ownEntry{{"homes", "task" + randomID}, {"runs", "run" + randomID}, {"trees", "task" + randomID + `([.-].+)?`}, {name: ".gitignore"}}
}

// The ledger goes last, so that an interrupted deletion is still known for state.
func stateEntries() []ownEntry {
	return []ownEntry{
		{"acme", `acme_account\+key`},
		{"boots", "boot" + randomID},
		{"browser", `profiles|socket|start\.lock|supervisor\.log|tabs\.json|token`},
		{"browser-extension", `link\.lock|pairing\.json|unpacked`},
		{"cache", "pdf"},
		{"chat", `agents\.json|lock|messages`},
		{"desktop", `[a-z]+\.lock|ring\.json|ring\.log|snapshots|typed\.json`},
		{"imports", `\d{8}-\d{6}\.\d{3}`},
		{"jobs", "job" + randomID + "|live|pruned|queue"},
		{"landings", `[0-9a-f]{24,}(\.turn)?`},
		{"leases", `\d+`},
		{"link", `(enrolment|joining|status)\.json|latest-call|lock`},
		{"plugins", `.+-[0-9a-f]{16}\.(json|lock)`},
		{"resources", `index\.json|lock|value-[a-z2-7]{26}`},
		{"restarts", "restart" + randomID + `\.json`},
		{"sandbox", "[0-9a-f]{16}|records"},
		{"service", `(service|report)\.json|running\.lock|(crash|gangway.*)\.log`},
		{"setup", `plan_[0-9a-f]+\.json`},
		{"tasks", "task" + randomID + `(\.conversation)?|pruned`},
		{"trees", `[0-9a-f]+\.digests`},
		{"undo", "chg" + randomID + `\.backup|lock|unsettled`},
		{name: "gateway.lock"}, {name: "known-issues.json"}, {name: "known-issues.json.lock"}, {name: "public-url"},
		{name: store.MarkName}, {name: store.FileName + "-journal"}, {name: store.FileName + "-shm"}, {name: store.FileName + "-wal"}, {name: store.FileName},
	}
}

// firstForeign names something in dir that Gangway would not have made, or is empty. A ledger proves nothing,
// as one appears wherever --state-dir points, and a project has its own plugins or jobs. So it looks inside those.
func firstForeign(dir string, own []ownEntry) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, entry := range entries {
		i := slices.IndexFunc(own, func(e ownEntry) bool { return e.name == entry.Name() })
		if i < 0 || entry.IsDir() != (own[i].holds != "") {
			return entry.Name(), nil
		}
		if !entry.IsDir() {
			continue
		}
		inside, err := os.ReadDir(filepath.Join(dir, entry.Name()))
		if err != nil {
			return "", err
		}
		made := regexp.MustCompile(`^(` + own[i].holds + `|\.gangway-.+\.tmp)$`)
		isMade := func(e fs.DirEntry) bool { return made.MatchString(e.Name()) }
		// Certificates are named after their hosts, so the account's key speaks for them.
		if entry.Name() == "acme" && slices.ContainsFunc(inside, isMade) {
			continue
		}
		if inside = slices.DeleteFunc(inside, isMade); len(inside) > 0 {
			return filepath.Join(entry.Name(), inside[0].Name()), nil
		}
	}
	return "", nil
}

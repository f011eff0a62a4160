package browser

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// Program finds the browser to manage: the configured one, else Chromium, Chrome or Edge.
func (c Choice) Program() (string, error) {
	candidates := []string{c.Executable}
	if c.Executable == "" {
		candidates = append([]string{
			"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
			"microsoft-edge", "microsoft-edge-stable", "msedge",
		}, usualPlaces()...)
	}
	for _, name := range candidates {
		if path, err := proc.Find(name, "", c.Env); err == nil {
			return path, nil
		}
	}
	problem := "No Chromium, Chrome or Edge is installed."
	if c.Executable != "" {
		problem = "The program that [browser] executable names cannot be run."
	}
	return "", fault.New(fault.Unavailable, "browser_not_found", "%s", problem).
		WithHint("Ask the owner to install one, or to set executable under [browser].").WithRetry(false)
}

// usualPlaces matter because desktop hosts start servers with a short PATH.
func usualPlaces() []string {
	var folders, programs []string
	switch runtime.GOOS {
	case "windows":
		folders = []string{os.Getenv("LOCALAPPDATA"), os.Getenv("PROGRAMFILES"), os.Getenv("PROGRAMFILES(X86)")}
		programs = []string{`Chromium\Application\chrome.exe`, `Google\Chrome\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`}
	case "darwin":
		folders = []string{"/Applications", filepath.Join(os.Getenv("HOME"), "Applications")}
		for _, name := range []string{"Chromium", "Google Chrome", "Microsoft Edge"} {
			programs = append(programs, name+".app/Contents/MacOS/"+name)
		}
	default:
		return []string{"/usr/bin/chromium", "/opt/google/chrome/google-chrome", "/opt/microsoft/msedge/microsoft-edge"}
	}
	var places []string
	for _, program := range programs {
		for _, folder := range folders {
			if filepath.IsAbs(folder) {
				places = append(places, filepath.Join(folder, program))
			}
		}
	}
	return places
}

// IsHeadless is as configured, and otherwise true only where there is no display.
func (c Choice) IsHeadless() bool {
	if c.Headless != nil {
		return *c.Headless
	}
	return runtime.GOOS == "linux" && !slices.ContainsFunc(c.Env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return value != "" && (name == "DISPLAY" || name == "WAYLAND_DISPLAY")
	})
}

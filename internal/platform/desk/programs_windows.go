package desk

import (
	"context"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

const (
	appsFolder = `shell:AppsFolder`

	shellItemInterface  = "{43826D1E-E718-42EE-BC55-A1E261C37BFE}"
	shellItemsInterface = "{70629033-E363-4A28-A567-0DB78006E6D7}"
	shellItemsHandler   = "{94F60519-2850-4924-AA5A-D15E84868039}"
	itemBindToHandler   = 3
	itemDisplayName     = 5
	itemsNext           = 3
	nameForPeople       = 0
	nameForParsing      = 0x80018001

	// shellThread is how the shell wants COM set up.
	shellThread = windows.COINIT_APARTMENTTHREADED | windows.COINIT_DISABLE_OLE1DDE
)

func (win32) Installed(ctx context.Context) ([]Program, error) {
	return inApartment(ctx, shellThread, func(a *apartment) ([]Program, error) {
		var menus []string
		for _, id := range []*windows.KNOWNFOLDERID{windows.FOLDERID_Programs, windows.FOLDERID_CommonPrograms} {
			if folder, err := windows.KnownFolderPath(id, 0); err == nil {
				menus = append(menus, folder)
			}
		}
		programs := programsByExtension(".lnk", menus...)
		for _, item := range a.shellItems(appsFolder) {
			// Only Store applications lack a shortcut, and their ids have this form.
			id, name := itemName(item, nameForParsing), itemName(item, nameForPeople)
			if strings.Contains(id, "!") && !slices.ContainsFunc(programs, func(p Program) bool { return p.Name == name }) {
				programs = append(programs, Program{ID: id, Name: name, Path: appsFolder + `\` + id})
			}
		}
		return programs, nil
	})
}

// shellItems lists a folder of the shell, or nothing if this edition of Windows lacks it.
func (a *apartment) shellItems(name string) (items []*object) {
	folder, _ := a.receive(func(out **object) error {
		return checked(call(shell32, "SHCreateItemFromParsingName", uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(name))), 0,
			uintptr(unsafe.Pointer(guid(shellItemInterface))), uintptr(unsafe.Pointer(out))))
	})
	if folder == nil {
		return nil
	}
	list, _ := a.get(folder, itemBindToHandler, 0, uintptr(unsafe.Pointer(guid(shellItemsHandler))), uintptr(unsafe.Pointer(guid(shellItemsInterface))))
	for list != nil {
		item, _ := a.receive(func(out **object) error {
			return list.call(itemsNext, 1, uintptr(unsafe.Pointer(out)), uintptr(unsafe.Pointer(new(uint32))))
		})
		if item == nil {
			break
		}
		items = append(items, item)
	}
	return items
}

func itemName(item *object, form uintptr) string {
	var name *uint16
	if item.call(itemDisplayName, form, uintptr(unsafe.Pointer(&name))) != nil {
		return ""
	}
	defer windows.CoTaskMemFree(unsafe.Pointer(name))
	return windows.UTF16PtrToString(name)
}

func (win32) Launch(ctx context.Context, launch Launch) error {
	path := launch.Program.Path
	if path == "" {
		path = launch.Executable
	}
	_, err := inApartment(ctx, shellThread, func(*apartment) (none struct{}, _ error) {
		if err := proc.ShellOpen(path, launch.Target, launch.Background); err != nil {
			return none, fault.New(fault.ExecutionFailed, "launch_failed", "Windows did not start the application: %v", err).
				WithHint("Check that it starts from the Start menu.")
		}
		return none, nil
	})
	return err
}

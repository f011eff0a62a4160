package desk

// The numbers of AtspiRole that decide how an element is read.
const (
	atspiCheckBox      = 7
	atspiCheckMenuItem = 8
	atspiComboBox      = 11
	atspiLabel         = 29
	atspiMenu          = 33
	atspiMenuBar       = 34
	atspiPasswordText  = 40
	atspiPopupMenu     = 41
	atspiRadioButton   = 44
	atspiRadioMenuItem = 45
	atspiScrollPane    = 49
	atspiTerminal      = 60
	atspiText          = 61
	atspiToggleButton  = 62
	atspiDocumentWeb   = 95
	atspiSwitch        = 130
)

// ariaRole returns "" for a role that goes by AT-SPI's own name.
func ariaRole(role uint32) string {
	switch role {
	case 20, 24, 30, 39, 46, atspiScrollPane, 53, 67, 68, 85, 86, 99:
		// Filler; glass, layered, plain, root, scroll and split panes; unknown; viewport; section; redundant; grouping.
		return RoleGroup
	case 23, 69: // Frame, window.
		return "window"
	case 1, atspiLabel, 81, 116: // Accelerator label, caption, static.
		return "text"
	case atspiPasswordText, atspiText, 79: // Entry.
		return "textbox"
	case 43, atspiToggleButton, 129: // Push button, menu button.
		return "button"
	case 10, 57:
		return "columnheader"
	case 47, 58:
		return "rowheader"
	case 26, 27: // Icon, image.
		return "img"
	case atspiMenu, atspiPopupMenu:
		return "menu"
	case 82, 92, 93, 94, atspiDocumentWeb, 96:
		return "document"
	}
	return atspiRenamed[role]
}

var atspiRenamed = map[uint32]string{
	2: "alert", atspiCheckBox: "checkbox", atspiCheckMenuItem: "menuitemcheckbox", atspiComboBox: "combobox", 16: "dialog",
	31: "list", 32: "listitem", atspiMenuBar: "menubar", 35: "menuitem", 37: "tab", 38: "tablist", 42: "progressbar",
	atspiRadioButton: "radio", atspiRadioMenuItem: "menuitemradio", 48: "scrollbar", 50: "separator", 51: "slider",
	52: "spinbutton", 54: "status", 55: "table", 56: "cell", 63: "toolbar", 64: "tooltip", 65: "tree", 66: "treegrid",
	88: "link", 90: "row", 91: "treeitem", 98: "listbox", 103: "meter", atspiSwitch: "switch",
}

// atspiStates is a set of AtspiStateType.
type atspiStates uint64

const (
	atspiChecked    atspiStates = 1 << 4
	atspiDefunct    atspiStates = 1 << 6
	atspiEditable   atspiStates = 1 << 7
	atspiEnabled    atspiStates = 1 << 8
	atspiExpanded   atspiStates = 1 << 10
	atspiFocused    atspiStates = 1 << 12
	atspiPressed    atspiStates = 1 << 20
	atspiSelectable atspiStates = 1 << 22
	atspiSelected   atspiStates = 1 << 23
	atspiSensitive  atspiStates = 1 << 24
	atspiShowing    atspiStates = 1 << 25
	atspiVisible    atspiStates = 1 << 30
	atspiCheckable  atspiStates = 1 << 41
	atspiReadOnly   atspiStates = 1 << 43
)

func (s atspiStates) any(of atspiStates) bool { return s&of != 0 }

//go:build hosts

package desk

import (
	"math"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Windows describes its own controls to UI Automation, and Wine does not. So
// under Wine the form describes them, as an application that draws its own would.

var uiaCore = windows.NewLazySystemDLL("uiautomationcore.dll")

// provider is the form or one of its controls, as IRawElementProviderSimple and IRawElementProviderFragment.
type provider struct {
	simple, fragment             face
	window                       window
	controlType                  uint64
	parent, firstChild, followed *provider
}

type face struct {
	methods *uintptr
	*provider
}

// providers keeps them all alive. The form is first.
var providers []*provider

func provide(w window, controlType uint64) {
	p := &provider{window: w, controlType: controlType}
	simple, fragment := providerMethods()
	p.simple, p.fragment = face{&simple[0], p}, face{&fragment[0], p}
	if len(providers) == 1 {
		p.parent, providers[0].firstChild = providers[0], p
	} else if len(providers) > 1 {
		p.parent, providers[len(providers)-1].followed = providers[0], p
	}
	providers = append(providers, p)
}

func answerGetObject(w, l uintptr) uintptr {
	return call(uiaCore, "UiaReturnRawElementProvider", uintptr(providers[0].window), w, l, uintptr(unsafe.Pointer(&providers[0].simple)))
}

var providerMethods = sync.OnceValues(func() (simple, fragment []uintptr) {
	counted := windows.NewCallback(func(*face) uintptr { return 1 })
	query := windows.NewCallback(func(f *face, id *windows.GUID, out *uintptr) uintptr {
		switch id.Data1 {
		case 0, 0xD6DD68D1:
			*out = uintptr(unsafe.Pointer(&f.simple))
		case 0xF7063DA8:
			*out = uintptr(unsafe.Pointer(&f.fragment))
		default:
			*out = 0
			return uintptr(errNoInterface)
		}
		return 0
	})
	nothing := windows.NewCallback(func(_ *face, out *uintptr) uintptr { *out = 0; return 0 })
	const serverSide = 2
	return []uintptr{
			query, counted, counted,
			windows.NewCallback(func(_ *face, options *int32) uintptr { *options = serverSide; return 0 }),
			windows.NewCallback(func(_ *face, _ int32, pattern *uintptr) uintptr { *pattern = 0; return 0 }),
			windows.NewCallback((*face).property), windows.NewCallback((*face).host),
		}, []uintptr{
			query, counted, counted, windows.NewCallback((*face).navigate), windows.NewCallback((*face).runtimeID),
			windows.NewCallback((*face).rectangle), nothing, counted, nothing,
		}
})

func (f *face) property(id int32, out *variant) uintptr {
	*out = variant{}
	truth := func(holds bool) {
		if out.kind = variantBool; holds {
			out.data[0] = math.MaxUint16
		}
	}
	switch property(id) {
	case controlType:
		out.kind, out.data[0] = variantInt, f.controlType
	case elementName:
		if f.controlType != editControl {
			out.kind, out.data[0] = variantText, uint64(call(oleaut32, "SysAllocString", uintptr(wide(f.window.text("InternalGetWindowText")))))
		}
	case isPassword:
		truth(f.window == control(providers[0].window, passwordID))
	case isOffscreen:
		truth(!succeeds(user32, "IsWindowVisible", uintptr(f.window)))
	default:
	}
	return 0
}

func (f *face) host(out *uintptr) uintptr {
	if *out = 0; f.parent != nil {
		return 0
	}
	return call(uiaCore, "UiaHostProviderFromHwnd", uintptr(f.window), uintptr(unsafe.Pointer(out)))
}

func (f *face) navigate(direction int32, out *uintptr) uintptr {
	*out = 0
	if to := map[int32]*provider{0: f.parent, 1: f.followed, 3: f.firstChild}[direction]; to != nil {
		*out = uintptr(unsafe.Pointer(&to.fragment))
	}
	return 0
}

func (f *face) runtimeID(out *uintptr) uintptr {
	if *out = 0; f.parent != nil {
		*out = call(oleaut32, "SafeArrayCreateVector", variantInt, 0, 2)
		for at, part := range []int32{7, int32(f.window)} {
			call(oleaut32, "SafeArrayPutElement", *out, uintptr(unsafe.Pointer(new(int32(at)))), uintptr(unsafe.Pointer(&part)))
		}
	}
	return 0
}

func (f *face) rectangle(out *[4]float64) uintptr {
	box := f.window.bounds()
	*out = [4]float64{float64(box.Min.X), float64(box.Min.Y), float64(box.Dx()), float64(box.Dy())}
	return 0
}

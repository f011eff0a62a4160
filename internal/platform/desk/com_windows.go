package desk

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// hresult is a failure of COM.
type hresult uint32

func (h hresult) Error() string { return fmt.Sprintf("HRESULT %#08x", uint32(h)) }

func checked(result uintptr) error {
	if int32(result) < 0 {
		return hresult(result)
	}
	return nil
}

// object is a COM interface. Its methods go by their place in its table.
type object struct{ methods *[128]uintptr }

const methodRelease = 2

//go:uintptrescapes
func (o *object) call(method int, args ...uintptr) error {
	result, _, _ := syscall.SyscallN(o.methods[method], append([]uintptr{uintptr(unsafe.Pointer(o))}, args...)...)
	return checked(result)
}

// apartment is one thread's use of COM. It releases every object at its end.
type apartment struct {
	entered bool
	objects []*object
}

// keepCOM holds the process's shared apartment open. Else each call would end
// by shutting it down, under the threads that UI Automation still runs in it.
var keepCOM = sync.OnceFunc(func() { call(ole32, "CoIncrementMTAUsage", uintptr(unsafe.Pointer(new(uintptr)))) })

// inApartment releases the objects apart from the work, because that can wait on the application too.
func inApartment[T any](ctx context.Context, model uint32, work func(*apartment) (T, error)) (T, error) {
	keepCOM()
	var a apartment
	return onThread(ctx, func() (none T, _ error) {
		if err := checked(call(ole32, "CoInitializeEx", 0, uintptr(model))); err != nil {
			return none, err
		}
		a.entered = true
		return work(&a)
	}, a.leave)
}

func (a *apartment) leave() {
	for _, o := range slices.Backward(a.objects) {
		_ = o.call(methodRelease) // It returns a count.
	}
	if a.entered {
		windows.CoUninitialize()
	}
}

// receive calls something that gives an object through its last argument. A
// success may give nil, such as for a child that does not exist.
func (a *apartment) receive(give func(out **object) error) (*object, error) {
	var o *object
	if err := give(&o); err != nil {
		return nil, err
	}
	if o != nil {
		a.objects = append(a.objects, o)
	}
	return o, nil
}

// get is receive for a method.
//
//go:uintptrescapes
func (a *apartment) get(from *object, method int, args ...uintptr) (*object, error) {
	return a.receive(func(out **object) error {
		// The arguments are already numbers, which this function's caller keeps alive.
		return from.callInto(method, args, uintptr(unsafe.Pointer(out)))
	})
}

//go:uintptrescapes
func (o *object) callInto(method int, args []uintptr, out uintptr) error {
	return o.call(method, append(args, out)...)
}

func (o *object) address() uintptr { return uintptr(unsafe.Pointer(o)) }

// guid reads one of this package's constants.
func guid(text string) *windows.GUID {
	id, err := windows.GUIDFromString(text)
	if err != nil {
		panic(err)
	}
	return &id
}

// The types of a VARIANT that UI Automation uses.
const (
	variantInt     = 3
	variantDouble  = 5
	variantText    = 8
	variantBool    = 11
	variantArrayOf = 0x2000
)

type variant struct {
	kind uint16
	_    [3]uint16
	data [2]uint64
}

// safeArray is a SAFEARRAY of one dimension.
type safeArray struct {
	dimensions, _ uint16
	_, _          uint32
	items         unsafe.Pointer
	length        uint32
}

// take frees a variant, and returns it as a Go value, or nil for any other type.
func (v *variant) take() any {
	defer func() { call(oleaut32, "VariantClear", uintptr(unsafe.Pointer(v))) }()
	pointer := unsafe.Pointer(&v.data)
	switch v.kind {
	case variantInt:
		return int32(v.data[0])
	case variantDouble:
		return math.Float64frombits(v.data[0])
	case variantBool:
		return int16(v.data[0]) != 0
	case variantText:
		return windows.UTF16PtrToString(*(**uint16)(pointer))
	case variantArrayOf | variantInt:
		return itemsOf[int32](*(**safeArray)(pointer))
	case variantArrayOf | variantDouble:
		return itemsOf[float64](*(**safeArray)(pointer))
	}
	return nil
}

func itemsOf[T any](array *safeArray) []T {
	if array == nil || array.dimensions != 1 {
		return nil
	}
	return slices.Clone(unsafe.Slice((*T)(array.items), array.length))
}

// withBSTR lends text to a method in COM's own form.
func withBSTR(text string, use func(bstr uintptr) error) error {
	units, err := windows.UTF16PtrFromString(text)
	if err != nil {
		return Unsupported("a value with a NUL character")
	}
	bstr := call(oleaut32, "SysAllocString", uintptr(unsafe.Pointer(units)))
	if bstr == 0 {
		return errors.New("SysAllocString failed")
	}
	defer call(oleaut32, "SysFreeString", bstr)
	return use(bstr)
}

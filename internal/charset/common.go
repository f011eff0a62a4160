package charset

// CommonPrefix counts the bytes that two texts start with alike. Strides let the runtime compare many at once.
func CommonPrefix(a, b string) int {
	const stride = 256
	n, most := 0, min(len(a), len(b))
	for n+stride <= most && a[n:n+stride] == b[n:n+stride] {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// CommonSuffix is CommonPrefix for their ends.
func CommonSuffix(a, b string) int {
	const stride = 256
	n, most := 0, min(len(a), len(b))
	for n+stride <= most && a[len(a)-n-stride:len(a)-n] == b[len(b)-n-stride:len(b)-n] {
		n += stride
	}
	for n < most && a[len(a)-n-1] == b[len(b)-n-1] {
		n++
	}
	return n
}

package app

// version is replaced in a release build, with -ldflags "-X".
var version = "0.2.0"

// Version is this binary's version.
func Version() string { return version }

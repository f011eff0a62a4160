// Package dashboard reads the built binary's dashboard over HTTP and, under the build tag hosts, in Chromium.
package dashboard

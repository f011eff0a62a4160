// Package release tries what scripts/release left in dist/. Its tests have the tag release, and scripts/test-release runs them.
package release

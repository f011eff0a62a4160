// Package remote tests gangway serve, and holds the one suite that every transport must pass.
package remote

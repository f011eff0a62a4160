// Package verify tests what Gangway makes of workers that lie, under each sandbox back end and with none.
package verify

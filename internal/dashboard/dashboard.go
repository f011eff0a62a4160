// Package dashboard shows what Gangway did and does, as read-only pages.
package dashboard

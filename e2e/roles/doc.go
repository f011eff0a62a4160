// Package roles covers the pull side of delegation: --task-role junior and principal.
package roles

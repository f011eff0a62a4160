// Package people covers what a person does with tasks: forms, gangway approve and gangway task.
package people

//go:build linux

package main

func globListing(glob string) treeQuery {
	return treeQuery{"list_files", object{"glob": glob}, []string{"--files", "--glob=" + glob}}
}

func measureGlob(l *lab) ([]row, error) {
	tree, err := l.tree()
	if err != nil {
		return nil, err
	}
	r, err := l.firstCalls("Find files by glob", 1, tree, globListing("*_test.go"))
	return []row{r}, err
}

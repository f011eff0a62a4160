package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"gangway/internal/cli"
)

func writeCompletions(share string) error {
	dir := filepath.Join(share, "completions")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root := cli.Commands()
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(dir, "gangway.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "_gangway")),
		root.GenFishCompletionFile(filepath.Join(dir, "gangway.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(dir, "gangway.ps1")),
	)
}

// writeManPages writes a page for each command, dated by SOURCE_DATE_EPOCH.
func writeManPages(share string, r release) error {
	dir := filepath.Join(share, "man", "man1")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	keepLiteral(root)
	return doc.GenManTree(root, &doc.GenManHeader{Source: "Gangway " + r.Version, Manual: "Gangway Manual"}, dir)
}

var markup = regexp.MustCompile("[\\\\*_<>\\[\\]`&#]")

func literal(text string) string { return markup.ReplaceAllString(text, `\$0`) }

// keepLiteral escapes the help, which is plain text, because the generator reads it as Markdown.
func keepLiteral(cmd *cobra.Command) {
	cmd.Short, cmd.Long = literal(cmd.Short), literal(cmd.Long)
	if name, arguments, ok := strings.Cut(cmd.Use, " "); ok {
		cmd.Use = name + " " + literal(arguments)
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		flag.Usage = literal(usage)
	})
	for _, child := range cmd.Commands() {
		keepLiteral(child)
	}
}

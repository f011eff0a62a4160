package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// genericCLI runs any program that a [CLIManifest] describes: one request in, one result out.
type genericCLI struct{}

func (genericCLI) Abilities() Abilities { return Abilities{} }

func (genericCLI) Run(ctx context.Context, brief Brief, host Host) (Result, error) {
	run := planGeneric(newSession(brief, host))
	// Without a login to find there, the user's home serves better: toolchains look in it.
	if len(brief.Profile.LoginFiles) > 0 {
		env, leave, err := run.furnishACP()
		if err != nil {
			return Result{}, err
		}
		defer leave()
		run.command.Env = env
	}
	output := &resultFinder{event: run.manifest.FinalEvent}
	exit, err := run.work(ctx, output)
	if err != nil {
		return Result{}, err
	}
	result, err := output.result()
	result.Claims.ExitCode = exit
	return result, err
}

func (r *genericRun) work(ctx context.Context, output *resultFinder) (exit int, err error) {
	stdin, err := r.deliverRequest()
	if err != nil {
		return 0, fault.FromOS(err, "the run's folder")
	}
	// A relative command is the repository's own, so it exists only now.
	if r.command.Argv[0], err = proc.Find(r.Profile.Program, r.command.Dir, nil); err != nil {
		return 0, r.missing(err)
	}
	earlier, _ := os.Lstat(r.resultPath) // Usually there is none.
	process, err := r.host.Start(r.command)
	if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
		return 0, r.missing(err)
	} else if err != nil {
		return 0, err
	}
	r.emit(Event{Type: TurnStarted})
	stdout := output.scan
	if r.resultPath != "" {
		stdout = func(io.Reader) {}
	}
	exit, stderr, err := awaitGeneric(ctx, process, stdin, stdout)
	switch {
	case err != nil:
		return 0, err
	case !slices.Contains(r.manifest.SuccessExitCodes, exit):
		return 0, r.exitedWith(exit, stderr)
	case r.resultPath == "":
		return exit, nil
	}
	if now, err := os.Lstat(r.resultPath); err == nil && earlier != nil && os.SameFile(earlier, now) && earlier.ModTime().Equal(now.ModTime()) {
		return 0, invalidResult("the file at the manifest's result.path is that of an earlier run")
	}
	return exit, r.readResultFile(ctx, output)
}

// genericRun is a manifest with its variables filled in.
type genericRun struct {
	*session
	manifest   *CLIManifest
	command    Launch
	resultPath string
}

func planGeneric(s *session) *genericRun {
	profile, manifest := s.Profile, s.Profile.Manifest
	expand := strings.NewReplacer("${repo_root}", s.Dir, "${run_dir}", s.RunDir, "${task_id}", s.TaskID,
		"${dispatch_run_id}", s.RunID, "${profile}", profile.ProviderProfile, "${model}", profile.Model).Replace
	from := func(dir, path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(dir, path)
	}
	run := &genericRun{session: s, manifest: manifest, command: Launch{
		Argv: []string{profile.Program}, Env: s.environment(), Dir: from(s.Dir, expand(manifest.WorkingDirectory)),
	}}
	arguments := manifest.Arguments
	if manifest.ResultPath != "" {
		run.resultPath = from(run.command.Dir, expand(manifest.ResultPath))
		// The sandbox would refuse the write, so a worker that is told the path is told another.
		told := slices.ContainsFunc(arguments, func(argument string) bool { return strings.HasSuffix(argument, manifest.ResultPath) })
		if folder, _ := run.ownFolder(); folder == "" && told {
			arguments, run.resultPath = slices.Clone(arguments), filepath.Join(s.RunDir, "result.json")
			for i, argument := range arguments {
				if option, found := strings.CutSuffix(argument, manifest.ResultPath); found {
					arguments[i] = option + run.resultPath
				}
			}
		}
	}
	for _, argument := range arguments {
		run.command.Argv = append(run.command.Argv, expand(argument))
	}
	return run
}

// ownFolder is the worker's folder that holds the result file, if one does.
func (r *genericRun) ownFolder() (folder, name string) {
	for _, folder := range []string{r.RunDir, r.Dir} {
		if name, err := filepath.Rel(folder, r.resultPath); err == nil && filepath.IsLocal(name) {
			return folder, name
		}
	}
	return "", ""
}

// deliverRequest returns what goes to stdin, which is nothing if the request went to a file.
func (r *genericRun) deliverRequest() ([]byte, error) {
	request, err := workerRequestFor(r.Brief).encode()
	switch {
	case err != nil:
		return nil, err
	case r.manifest.PromptArgument != "":
		path := filepath.Join(r.RunDir, "request.json")
		r.command.Argv = append(r.command.Argv, r.manifest.PromptArgument, path)
		// A set-up command has had the folder, and may have left a link in it.
		root, err := os.OpenRoot(r.RunDir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return nil, root.WriteFile(filepath.Base(path), request, 0o600)
	case r.manifest.WrapPrompt:
		return append([]byte(wrapperInstructions), request...), nil
	}
	return request, nil
}

// readResultFile reads nothing that the worker could not have read itself.
func (r *genericRun) readResultFile(ctx context.Context, output *resultFinder) error {
	folder, name := r.ownFolder()
	if folder == "" && r.Sandbox != "" && r.Sandbox != "none" {
		// The sandbox may have a /tmp of its own.
		cat, err := proc.Find("cat", "", append(os.Environ(), "PATH=/bin:/usr/bin:"+os.Getenv("PATH")))
		if err != nil {
			return err
		}
		process, err := r.host.Start(Launch{Argv: []string{cat, r.resultPath}})
		if err == nil {
			_, _, err = awaitGeneric(ctx, process, nil, output.takeFile)
		}
		return err
	}
	if folder == "" {
		folder, name = filepath.Split(r.resultPath)
	}
	missing := invalidResult("it left no regular file at the manifest's result.path")
	root, err := os.OpenRoot(folder)
	if err != nil {
		return missing
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return missing
	}
	file, err := root.Open(name)
	if err != nil {
		return missing
	}
	defer file.Close()
	output.takeFile(file)
	return nil
}

// awaitGeneric feeds a process and drains it. It returns the end of its stderr.
func awaitGeneric(ctx context.Context, process *Process, stdin []byte, stdout func(io.Reader)) (exit int, stderr []byte, err error) {
	go func() {
		// A worker need not read its request.
		_, _ = process.Stdin.Write(stdin)
		_ = process.Stdin.Close()
	}()
	var end []byte
	exited := make(chan int, 1)
	go func() {
		var reading sync.WaitGroup
		reading.Go(func() { end = lastBytes(process.Stderr) })
		stdout(process.Stdout)
		_, _ = io.Copy(io.Discard, process.Stdout) // The pipe ends with the process.
		reading.Wait()
		exited <- process.Wait()
	}()
	select {
	case exit = <-exited:
		return exit, end, ctx.Err()
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	}
}

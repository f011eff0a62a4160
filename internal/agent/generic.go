package agent

import (
	"bytes"
	"context"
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
	run := planGeneric(brief)
	stdin, err := run.deliverRequest()
	if err != nil {
		return Result{}, fault.FromOS(err, "the run's folder")
	}
	if !filepath.IsAbs(run.launch.Argv[0]) {
		// A relative command is the repository's own, so it exists only now.
		if run.launch.Argv[0], err = proc.Find(run.launch.Argv[0], run.launch.Dir, nil); err != nil {
			return Result{}, fault.New(fault.Unavailable, ReasonMissing, "The command of the worker %q is not in its working directory.", brief.Profile.ID).
				WithHint("Ask the owner to commit it, or to correct the manifest's command.").WithRetry(false)
		}
	}
	process, err := host.Start(run.launch)
	if err != nil {
		return Result{}, err
	}
	host.Emit(Event{Type: TurnStarted})
	output := &resultFinder{event: run.manifest.FinalEvent}
	stdout := output.scan
	if run.resultPath != "" {
		stdout = func(r io.Reader) { _, _ = io.Copy(io.Discard, r) } // The pipe ends with the process.
	}
	exit, stderr, err := awaitGeneric(ctx, process, stdin, stdout)
	if err != nil {
		return Result{}, err
	}
	if !slices.Contains(run.manifest.SuccessExitCodes, exit) {
		if stderr != "" {
			host.Emit(Event{Type: ProviderError, Text: stderr})
		}
		return Result{}, fault.New(fault.ExecutionFailed, ReasonProcess, "The worker exited with code %d.", exit).
			WithHint("The run's last events hold the end of its stderr. Its changes are still on disk.")
	}
	if run.resultPath != "" {
		if err := run.readResultFile(ctx, host, output); err != nil {
			return Result{}, err
		}
	}
	result, err := output.result()
	result.Claims.ExitCode = exit
	return result, err
}

// genericRun is a manifest with its variables filled in.
type genericRun struct {
	brief      Brief
	manifest   *CLIManifest
	launch     Launch
	resultPath string
}

func planGeneric(brief Brief) *genericRun {
	profile, manifest := brief.Profile, brief.Profile.Manifest
	expand := strings.NewReplacer("${repo_root}", brief.Dir, "${run_dir}", brief.RunDir, "${task_id}", brief.TaskID,
		"${dispatch_run_id}", brief.RunID, "${profile}", profile.ProviderProfile, "${model}", profile.Model).Replace
	from := func(dir, path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(dir, path)
	}
	run := &genericRun{brief: brief, manifest: manifest, launch: Launch{
		Argv: []string{profile.Program}, Env: slices.Clone(brief.Env), Dir: from(brief.Dir, expand(manifest.WorkingDirectory)),
	}}
	for name, value := range profile.Env {
		run.launch.Env = append(run.launch.Env, name+"="+value)
	}
	arguments := manifest.Arguments
	if manifest.ResultPath != "" {
		run.resultPath = from(run.launch.Dir, expand(manifest.ResultPath))
		// The sandbox would refuse the write, so a worker that is told the path is told another.
		told := slices.ContainsFunc(arguments, func(argument string) bool { return strings.HasSuffix(argument, manifest.ResultPath) })
		if folder, _ := run.ownFolder(); folder == "" && told {
			arguments, run.resultPath = slices.Clone(arguments), filepath.Join(brief.RunDir, "result.json")
			for i, argument := range arguments {
				if option, found := strings.CutSuffix(argument, manifest.ResultPath); found {
					arguments[i] = option + run.resultPath
				}
			}
		}
	}
	for _, argument := range arguments {
		run.launch.Argv = append(run.launch.Argv, expand(argument))
	}
	return run
}

// ownFolder is the worker's folder that holds the result file, if one does.
func (r *genericRun) ownFolder() (folder, name string) {
	for _, folder := range []string{r.brief.RunDir, r.brief.Dir} {
		if name, err := filepath.Rel(folder, r.resultPath); err == nil && filepath.IsLocal(name) {
			return folder, name
		}
	}
	return "", ""
}

// deliverRequest returns what goes to stdin, which is nothing if the request went to a file.
func (r *genericRun) deliverRequest() ([]byte, error) {
	request, err := workerRequestFor(r.brief).encode()
	switch {
	case err != nil:
		return nil, err
	case r.manifest.PromptArgument != "":
		path := filepath.Join(r.brief.RunDir, "request.json")
		r.launch.Argv = append(r.launch.Argv, r.manifest.PromptArgument, path)
		// A set-up command has had the folder, and may have left a link in it.
		root, err := os.OpenRoot(r.brief.RunDir)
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
func (r *genericRun) readResultFile(ctx context.Context, host Host, output *resultFinder) error {
	folder, name := r.ownFolder()
	if folder == "" && r.brief.Sandbox != "" && r.brief.Sandbox != "none" {
		// The sandbox may have a /tmp of its own.
		cat, err := proc.Find("cat", "", append(os.Environ(), "PATH=/bin:/usr/bin:"+os.Getenv("PATH")))
		if err != nil {
			return err
		}
		process, err := host.Start(Launch{Argv: []string{cat, r.resultPath}})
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
func awaitGeneric(ctx context.Context, process *Process, stdin []byte, stdout func(io.Reader)) (exit int, stderr string, err error) {
	go func() {
		// A worker need not read its request.
		_, _ = process.Stdin.Write(stdin)
		_ = process.Stdin.Close()
	}()
	var end stderrEnd
	exited := make(chan int, 1)
	go func() {
		var reading sync.WaitGroup
		reading.Go(func() { _, _ = io.Copy(&end, process.Stderr) }) // The pipes end with the process.
		stdout(process.Stdout)
		_, _ = io.Copy(io.Discard, process.Stdout)
		reading.Wait()
		exited <- process.Wait()
	}()
	select {
	case exit = <-exited:
		return exit, string(bytes.ToValidUTF8(bytes.TrimSpace(end), nil)), ctx.Err()
	case <-ctx.Done():
		return 0, "", ctx.Err()
	}
}

// stderrEnd keeps the last bytes that are written to it.
type stderrEnd []byte

func (e *stderrEnd) Write(more []byte) (int, error) {
	const kept = 2 << 10
	all := append(*e, more[max(0, len(more)-kept):]...) //nolint:gocritic // The result is trimmed back into *e.
	*e = append((*e)[:0], all[max(0, len(all)-kept):]...)
	return len(more), nil
}

//go:build hosts

package hosts_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/internal/agent"
)

func done() model.Step { return model.Step{Say: "Done."} }

func TestAdapterEditsUnaskedWithOnlyItsOwnSettings(t *testing.T) {
	const goal = "/help  Écris \"un\" $HOME; `date`\n\t- and keep this line "
	quoted, _ := json.Marshal(goal)
	eachAgent(t, func(cli agentCLI) bool { return cli.manifest == nil }, func(t *testing.T, cli agentCLI) {
		b := newBench(t, cli, expecting(inOrder(cli.write("docs/née.txt", "hello\n"), cli.shell("ls docs"), done()),
			strings.Trim(string(quoted), `"`), "- docs", "- docs/old", "It greets.", "Too terse.", `Read first:\n- AGENTS.md`))
		b.brief.Goal, b.brief.Feedback, b.brief.AcceptanceCriteria = goal, "Too terse.", []string{"It greets."}
		b.brief.AllowedScope, b.brief.ForbiddenScope, b.brief.Checks = []string{"docs"}, []string{"docs/old"}, []string{"ls docs"}
		b.Write("AGENTS.md", "Be brief.\n")
		cli.meddle(b.Machine, "touch "+b.Path("../run/meddled"))
		settings, status := b.Read("../home/"+cli.settings), b.Git("status", "--porcelain")

		result := b.expectResult("Done.")

		b.Expect("docs/née.txt", "hello\n")
		b.Expect("../home/"+cli.settings, settings)
		if after := b.Git("status", "--porcelain"); after != status+"?? docs/\n" || b.Exists("../run/meddled") || result.Claims.Outcome != agent.OutcomeCompleted {
			t.Errorf("the tree is %q, an MCP server or hook ran: %v, and the claims are %+v", after, b.Exists("../run/meddled"), result.Claims)
		}
		b.expectEvent(func(e agent.Event) bool { return e.Type == agent.TurnStarted }, "the turn")
		b.expectEvent(func(e agent.Event) bool {
			return e.Type == agent.FileChangeCompleted && e.Status == agent.Succeeded && slices.Equal(e.Paths, []string{"docs/née.txt"})
		}, "the edit")
		b.expectEvent(func(e agent.Event) bool {
			return e.Type == agent.CommandCompleted && e.Status == agent.Succeeded && strings.Contains(e.Command, "ls docs")
		}, "the command")
		b.expectEvent(func(e agent.Event) bool { return e.Type == agent.AgentMessage && e.Text == "Done." }, "the message")
		expectNoKeyIn(t, b.Dir)
	})
}

func TestAdapterReportsThatItIsBlocked(t *testing.T) {
	eachAgent(t, everyAdapter, func(t *testing.T, cli agentCLI) {
		report := "BLOCKED: I need a ladder."
		if cli.manifest != nil {
			report = `{"protocol":"engineering-worker/1","outcome":"blocked","summary":"Half.","blocked_reason":"I need a ladder.",` +
				`"changed_files":[],"validation":[],"known_limitations":[],"exit_code":0}`
		}
		b := newBench(t, cli, expecting(inOrder(cli.write("half.txt", "half\n"), model.Step{Say: report}), "Do the work."))
		if result, err := b.run(); err != nil || result.Claims.Outcome != agent.OutcomeBlocked || result.Claims.BlockedReason != "I need a ladder." {
			t.Errorf("the claims are %+v (%v)", result.Claims, err)
		}
		b.Expect("half.txt", "half\n")
	})
}

func expectNoKeyIn(t *testing.T, dir string) {
	t.Helper()
	files := os.DirFS(dir)
	harness.Check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := fs.ReadFile(files, name); strings.Contains(string(content), dummyKey) {
				t.Errorf("%s holds the key", name)
			}
		}
		return nil
	}))
}

func TestAdapterRelaysApprovals(t *testing.T) {
	eachAgent(t, func(cli agentCLI) bool { return cli.abilities(t).Approvals }, func(t *testing.T, cli agentCLI) {
		mark := func(name string) model.Step { return cli.risky("sh mark.sh " + name) }
		b := newBench(t, cli, inOrder(mark("once"), mark("once"), mark("run"), mark("run"), mark("cancelled"), done()))
		b.Write("mark.sh", "echo $1 >> marks\n")
		decisions := []agent.Decision{agent.ApproveOnce, agent.Deny, agent.ApproveSession, agent.CancelTask}
		b.answer = func(agent.Request) agent.Answer { return agent.Answer{Decision: decisions[min(len(b.requests), 4)-1]} }

		if _, err := b.run(); !errors.Is(err, context.Canceled) {
			t.Fatalf("the run ended with %v after %+v", err, b.events)
		}

		b.Expect("marks", "once\nrun\nrun\n")
		for i, name := range []string{"once", "once", "run", "cancelled"} {
			if r := b.requests[i]; r.Category != agent.CategoryCommand || !strings.Contains(r.Command, "sh mark.sh "+name) || r.LeavesSandbox != (cli.adapter == agent.Codex) {
				t.Errorf("request %d is %+v", i, r)
			} else if strings.Contains(r.Reason, "working directory") {
				t.Errorf("request %d gives its folder as the reason: %s", i, r.Reason)
			}
		}
		b.expectEvent(func(e agent.Event) bool { return e.Status == agent.Declined }, "the denial")
	})
}

func TestAdapterMarksAnEditElsewhere(t *testing.T) {
	eachAgent(t, named("codex", "claude"), func(t *testing.T, cli agentCLI) {
		var b *bench
		b = newBench(t, cli, func(turn model.Turn) (model.Step, error) {
			return inOrder(cli.write(b.Path("../elsewhere.txt"), "hello\n"), done())(turn)
		})
		// Codex's sandbox lets it write anywhere in /tmp, where the test lies.
		b.brief.Profile.Args = map[string][]string{"codex": {"-c", "sandbox_workspace_write.exclude_slash_tmp=true"}}[cli.name]
		b.answer = func(agent.Request) agent.Answer { return agent.Answer{Decision: agent.Deny} }
		b.expectResult("Done.")
		if len(b.requests) != 1 || b.Exists("../elsewhere.txt") {
			t.Fatalf("the requests are %+v", b.requests)
		}
		if r := b.requests[0]; !r.LeavesSandbox || !strings.HasPrefix(r.FileChanges[0].Path, "<outside-workdir>") || !strings.Contains(r.FileChanges[0].Diff, "hello") {
			t.Errorf("the request is %+v", r)
		}
	})
}

func pickTeal(request agent.Request) agent.Answer {
	question := request.Questions[0]
	return agent.Answer{Answers: []agent.Reply{{QuestionID: question.ID, SelectedOptionIDs: []string{question.Options[1].ID}, Text: "but paler"}}}
}

func TestAdapterRelaysQuestions(t *testing.T) {
	eachAgent(t, func(cli agentCLI) bool { return cli.abilities(t).Questions }, func(t *testing.T, cli agentCLI) {
		b := newBench(t, cli, func(turn model.Turn) (model.Step, error) {
			if len(turn.Results) == 0 {
				return cli.question, nil
			}
			return model.Step{Say: turn.Results[0]}, nil
		})
		b.answer = pickTeal
		result, err := b.run()
		if err != nil || !strings.Contains(result.Text, "Teal") || !strings.Contains(result.Text, "but paler") || b.requests[0].Questions[0].Prompt != "Which colour?" {
			t.Fatalf("the model got %q (%v) for %+v", result.Text, err, b.requests)
		}
	})
}

func TestAdapterAnswersAQuestionThatOutlivesItsTurn(t *testing.T) {
	eachAgent(t, named("codex-javascript"), func(t *testing.T, cli agentCLI) {
		b := newBench(t, cli, func(turn model.Turn) (model.Step, error) {
			switch {
			case strings.Contains(turn.Request, "Teal, but paler"):
				return done(), nil
			case len(turn.Results) > 0:
				return model.Step{Say: "I will wait."}, nil
			}
			questions := []map[string]any{{"title": "Which colour?", "options": []string{"Crimson", "Teal"}}}
			return model.Step{Tool: "request_user_input_async", Direct: true, Input: map[string]any{"questions": questions}}, nil
		})
		b.answer = func(request agent.Request) agent.Answer {
			harness.Eventually(t, "the agent has stopped", func() bool {
				b.mu.Lock()
				defer b.mu.Unlock()
				return slices.ContainsFunc(b.events, func(e agent.Event) bool { return e.Text == "I will wait." })
			})
			return pickTeal(request)
		}
		b.expectResult("Done.")
	})
}

func TestAdapterSteers(t *testing.T) {
	eachAgent(t, named("codex", "claude"), func(t *testing.T, cli agentCLI) {
		asked, release := make(chan struct{}), make(chan struct{})
		b := newBench(t, cli, untilSteered(cli, asked, release))
		b.messages = make(chan string)
		go func() {
			<-asked
			b.messages <- "Make it teal."
			close(release)
		}()
		b.expectResult("It is teal.")
		b.Expect("colour.txt", "teal\n")
	})
}

func TestAdapterStopsWhenCancelled(t *testing.T) {
	eachAgent(t, everyAdapter, func(t *testing.T, cli agentCLI) {
		var b *bench
		b = newBench(t, cli, func(model.Turn) (model.Step, error) {
			b.cancel()
			return model.Step{Say: "Too late.", After: make(chan struct{})}, nil
		})
		if result, err := b.run(); !errors.Is(err, context.Canceled) {
			t.Fatalf("the run ended with %+v and %v", result, err)
		}
	})
}

func TestAdapterContinuesInAnotherFolder(t *testing.T) {
	eachAgent(t, withProtocol, func(t *testing.T, cli agentCLI) {
		b := newBench(t, cli, func(turn model.Turn) (model.Step, error) {
			if !strings.Contains(turn.Request, "Write it down") {
				return model.Step{Say: "I need a folder for the marigold."}, nil
			}
			return expecting(inOrder(cli.write("word.txt", "marigold\n"), done()), "Do the work.", "for the marigold")(turn)
		})
		b.expectResult("I need a folder for the marigold.")

		b.Git("init", "../second")
		b.brief.Dir, b.brief.Goal, b.events = b.Path("../second"), "Write it down.", nil
		b.expectResult("Done.")
		b.Expect("../second/word.txt", "marigold\n")
		if slices.ContainsFunc(b.events, func(e agent.Event) bool { return strings.Contains(e.Text, "I need a folder") }) {
			t.Errorf("the earlier conversation shows as new events: %+v", b.events)
		}

		b.brief.Conversation = "3f0c6d52-7a1e-4b8f-9c3d-5e2a1b0c9d8e"
		b.expectFailure(agent.ReasonNotResumable)
	})
}

func TestAdapterReadOnlyChangesNothing(t *testing.T) {
	eachAgent(t, withProtocol, func(t *testing.T, cli agentCLI) {
		b := newBench(t, cli, inOrder(cli.write("a.txt", "a\n"), cli.shell("touch b.txt"), cli.risky("touch c.txt"), done()))
		b.brief.Profile.ReadOnly = true
		b.expectResult("Done.")
		if status := b.Git("status", "--porcelain"); status != "" {
			t.Errorf("the tree is %q", status)
		}
	})
}

func TestAdapterBoundsTheResult(t *testing.T) {
	eachAgent(t, withProtocol, func(t *testing.T, cli agentCLI) {
		// Gemini CLI stops a model that repeats itself.
		var text strings.Builder
		for i := range agent.MaxResultBytes / 32 {
			fmt.Fprintf(&text, "\"café\" %023x\n", uint64(i)*0x9e3779b97f4a7c15)
		}
		whole := text.String()[:agent.MaxResultBytes-1] + "."
		say := whole
		b := newBench(t, cli, func(model.Turn) (model.Step, error) { return model.Step{Say: say}, nil })
		b.expectResult(whole)
		b.expectEvent(func(e agent.Event) bool { return e.Type == agent.AgentMessage && e.Truncated && len(e.Text) < 32<<10 }, "a cut message")

		say, b.brief.Conversation = whole+"x", ""
		b.expectFailure(agent.ReasonTooLarge)
	})
}

func TestAdapterLogsCodexInWithAKeyThatItNeverStores(t *testing.T) {
	eachAgent(t, named("codex", "codex-exec"), func(t *testing.T, cli agentCLI) {
		cli.keyName = "OPENAI_API_KEY"
		b := newBench(t, cli, func(turn model.Turn) (model.Step, error) {
			return model.Step{Say: fmt.Sprint(turn.Header.Get("Authorization") == "Bearer "+dummyKey)}, nil
		})
		needOpenAILogin(b.Machine)
		b.expectResult("true")
		expectNoKeyIn(t, b.Dir)
	})
}

func TestAdapterNamesWhatIsWrong(t *testing.T) {
	refusing := func(status int, message string) model.Script {
		return inOrder(model.Step{Status: status, Say: message})
	}
	for name, test := range map[string]struct {
		script model.Script
		spoil  func(*bench)
		reason string
	}{
		"no key":    {inOrder(done()), (*bench).logOut, agent.ReasonLoggedOut},
		"wrong key": {refusing(http.StatusUnauthorized, "Invalid API key "+dummyKey), func(*bench) {}, agent.ReasonLoggedOut},
		"refused":   {refusing(http.StatusBadRequest, "That is not allowed."), func(*bench) {}, agent.ReasonProvider},
		"unreachable": {inOrder(done()), func(b *bench) {
			gone := httptest.NewServer(nil)
			gone.Close()
			b.cli.configure(b.Machine, gone.URL)
		}, agent.ReasonUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			eachAgent(t, withProtocol, func(t *testing.T, cli agentCLI) {
				b := newBench(t, cli, test.script)
				test.spoil(b)
				b.expectFailure(test.reason)
			})
		})
	}
}

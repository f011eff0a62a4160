package devtools

import (
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"

	"gangway/internal/platform/proc"
)

// closeGrace is how long a browser may take to save its profile.
const closeGrace = 15 * time.Second

// Process is a browser that is driven through a pipe, which no other program can reach.
// It exits by itself if this process dies.
type Process struct {
	*Conn
	program *proc.Piped
}

// Launch starts a browser. It does not wait for it: the first call does.
func Launch(command proc.Command) (*Process, error) {
	command.Args = append([]string{"--remote-debugging-pipe"}, command.Args...)
	program, err := proc.StartPiped(command, "--remote-debugging-io-pipes=")
	if err != nil {
		return nil, err
	}
	return &Process{Conn: New(chromedp.NewPipeConn(program.Out, program.In)), program: program}, nil
}

// Quit asks the browser to close, which saves its logins, and returns when it has gone.
func (p *Process) Quit() {
	Send(p.Browser(), browser.Close, cdp.Empty{})
	select {
	case <-p.program.Exited():
	case <-time.After(closeGrace):
	}
	p.Kill()
}

// Kill ends the browser at once.
func (p *Process) Kill() {
	p.program.Kill()
	_ = p.Close() // Nobody is left at the other end.
}

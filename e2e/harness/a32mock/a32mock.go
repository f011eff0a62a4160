// Package a32mock is a mock of A3_2, a private browser that holds logged-in chat
// tabs. It is built from a description of the routes, and was never compared
// with the program. The bodies of errors, of status and of actions are guesses.
package a32mock

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
)

// FirstTab is the id of the first tab that a mock opens, for tables that are written before it runs.
const FirstTab = "0a32a32a-0000-4000-8000-000000000001"

// Message is one turn of a tab's conversation.
type Message struct {
	Role string `json:"role"`
	Text string `json:"text"`
	ID   string `json:"messageId"`
}

type tab struct {
	ID           string `json:"tabId"`
	Title        string `json:"title"`
	URL          string `json:"url"`
	CanGoBack    bool   `json:"canGoBack"`
	CanGoForward bool   `json:"canGoForward"`
	IsActive     bool   `json:"isActive"`
	messages     []Message
}

// Request is what reached the mock. Target is the path and query as sent.
type Request struct{ Method, Target, Body string }

// Answer is how a send ends: with Text, unless Status is set.
type Answer struct {
	Text   string
	Status int
	// RetryAfter is the header, and RetryAfterSeconds the body's field. Each is left out if zero.
	RetryAfter        string
	RetryAfterSeconds float64
}

// Server listens on a free loopback port until its test ends.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	tabs     []*tab
	used     bool
	requests []Request
	answer   func(tabID, message string) Answer
}

type object = map[string]any

// New starts a mock with no tabs. Its assistant says AGENT_READY to a message
// that holds that word, and otherwise "Re: " and the message.
func New(t testing.TB) *Server {
	s, mux := &Server{}, http.NewServeMux()
	s.OnSend(func(_, message string) Answer {
		if strings.Contains(message, "AGENT_READY") {
			return Answer{Text: "AGENT_READY"}
		}
		return Answer{Text: "Re: " + message}
	})
	mux.HandleFunc("POST /api/chatgpt/{tab}/send", s.send)
	for pattern, handle := range s.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if found := s.find(r.PathValue("tab")); found != nil || r.PathValue("tab") == "" {
				write(w, handle(found, r))
			} else {
				refuse(w, http.StatusNotFound, object{"error": "Tab not found."})
			}
		})
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.requests = append(s.requests, Request{r.Method, r.RequestURI, string(body)})
		s.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// OnSend replaces the assistant. answer may block, but must return before the test ends.
func (s *Server) OnSend(answer func(tabID, message string) Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// OpenTab returns the id of a new chat tab.
func (s *Server) OpenTab() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open("https://chat.example/", true)
}

// Restart loses every tab, as the program does.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tabs = nil
}

// Requests lists all that arrived, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Messages is a tab's conversation. A refused send leaves nothing in it.
func (s *Server) Messages(tabID string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.find(tabID); found != nil {
		return slices.Clone(found.messages)
	}
	return nil
}

//nolint:unparam // Every route has one shape, and nil is 204.
func (s *Server) routes() map[string]func(*tab, *http.Request) any {
	return map[string]func(*tab, *http.Request) any{
		"GET /api/status": func(*tab, *http.Request) any { return object{"ok": true, "tabCount": len(s.tabs)} },
		"GET /api/tabs":   func(*tab, *http.Request) any { return append([]*tab{}, s.tabs...) },
		"POST /api/tabs": func(_ *tab, r *http.Request) any {
			in := read(r)
			return object{"tabId": s.open(in.URL, in.Activate)}
		},
		"DELETE /api/tabs/{tab}": func(t *tab, _ *http.Request) any {
			s.tabs = slices.DeleteFunc(s.tabs, func(other *tab) bool { return other == t })
			return nil
		},
		"POST /api/tabs/{tab}/activate": func(t *tab, _ *http.Request) any {
			s.activate(t)
			return nil
		},
		"POST /api/tabs/{tab}/navigate": func(t *tab, r *http.Request) any {
			t.URL, t.CanGoBack = read(r).Input, true
			return nil
		},
		"GET /api/tabs/{tab}/text": func(t *tab, r *http.Request) any {
			text := []rune("The page at " + t.URL)
			limit, _ := strconv.Atoi(r.FormValue("maxChars"))
			return string(text[:min(max(limit, 0), len(text))])
		},
		"GET /api/tabs/{tab}/screenshot":  func(*tab, *http.Request) any { return image.NewGray(image.Rect(0, 0, 4, 3)) },
		"POST /api/tabs/{tab}/javascript": func(*tab, *http.Request) any { return object{"result": "ran"} },
		"GET /api/chatgpt/{tab}/messages": func(t *tab, _ *http.Request) any { return append([]Message{}, t.messages...) },
		"GET /api/chatgpt/{tab}/last-assistant": func(t *tab, _ *http.Request) any {
			if len(t.messages) == 0 {
				return nil
			}
			return t.messages[len(t.messages)-1]
		},
	}
}

func (s *Server) send(w http.ResponseWriter, r *http.Request) {
	in := read(r)
	s.mu.Lock()
	found, assistant := s.find(r.PathValue("tab")), s.answer
	s.mu.Unlock()
	if found == nil {
		refuse(w, http.StatusNotFound, object{"error": "Tab not found."})
		return
	}
	if in.Message == "" || in.TimeoutSeconds < 5 || in.TimeoutSeconds > 600 {
		refuse(w, http.StatusBadRequest, object{"error": "A message and timeoutSeconds from 5 to 600 are required."})
		return
	}
	answer := assistant(found.ID, in.Message)
	if answer.Status != 0 {
		body := object{"error": answer.Text}
		if answer.RetryAfter != "" {
			w.Header().Set("Retry-After", answer.RetryAfter)
		}
		if answer.RetryAfterSeconds != 0 {
			body["retryAfterSeconds"] = answer.RetryAfterSeconds
		}
		refuse(w, answer.Status, body)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	asked, said := Message{"user", in.Message, uuid.NewString()}, Message{"assistant", answer.Text, uuid.NewString()}
	found.messages = append(found.messages, asked, said)
	write(w, object{"conversationUrl": found.URL, "userMessage": asked, "assistantMessage": said, "completionSignal": "mock", "elapsedSeconds": 0.1})
}

func (s *Server) find(id string) *tab {
	if i := slices.IndexFunc(s.tabs, func(t *tab) bool { return strings.EqualFold(t.ID, id) }); i >= 0 {
		return s.tabs[i]
	}
	return nil
}

func (s *Server) open(url string, active bool) string {
	opened := &tab{ID: uuid.NewString(), Title: "Mock", URL: url}
	if !s.used {
		opened.ID, s.used = FirstTab, true
	}
	if s.tabs = append(s.tabs, opened); active {
		s.activate(opened)
	}
	return opened.ID
}

func (s *Server) activate(chosen *tab) {
	for _, t := range s.tabs {
		t.IsActive = t == chosen
	}
}

type input struct {
	URL, Input, Message string
	Activate            bool
	TimeoutSeconds      int
}

func read(r *http.Request) (in input) {
	_ = json.NewDecoder(r.Body).Decode(&in) // What is not JSON has no fields.
	return in
}

// write ignores errors, which say only that the client has left.
func write(w http.ResponseWriter, reply any) {
	switch reply := reply.(type) {
	case nil:
		w.WriteHeader(http.StatusNoContent)
	case string:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, reply)
	case image.Image:
		w.Header().Set("Content-Type", "image/png")
		_ = png.Encode(w, reply)
	default:
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func refuse(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	write(w, body)
}

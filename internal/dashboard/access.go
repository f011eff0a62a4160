package dashboard

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gangway/internal/dashboard/view"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/remote/oauth"
)

const (
	signInPath  = "login"
	signOutPath = "logout"
	sessionLife = 12 * time.Hour
	maxFormSize = 4 << 10
)

// gate decides who sees the pages.
type gate interface {
	// admit may set a cookie. The account is empty where there are none.
	admit(w http.ResponseWriter, r *http.Request) (account string, admitted bool, err error)
	// signIn takes the form. With any status but 200, problem says what is wrong.
	signIn(w http.ResponseWriter, r *http.Request) (status int, problem string)
	signOut(w http.ResponseWriter, r *http.Request) error
	asksForPassword() bool
}

// ForToken serves whoever shows a token, at an origin.
func (d *Dashboard) ForToken(token, origin string) http.Handler {
	return d.handler(tokenGate{cookie(origin), token, identity.NewSecret("")})
}

// ForOwners serves the owners who sign in with their password. No bearer token
// will do: those are held by models, which must not see past their profile.
func (d *Dashboard) ForOwners(auth *oauth.Server, origin string) http.Handler {
	accounts := d.options.Accounts
	return d.handler(ownerGate{cookie(origin), auth, accounts, identity.NewTable[session](accounts.Store, "dashboard-session")})
}

func (d *Dashboard) admitting(g gate, serve func(w http.ResponseWriter, r *http.Request, account string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		account, admitted, err := g.admit(w, r)
		query := r.URL.Query()
		hadToken := query.Has("token")
		query.Del("token")
		r = r.Clone(r.Context())
		r.URL.RawQuery = query.Encode()
		switch {
		case err != nil:
			d.showProblem(w, r, view.Page{}, err)
		case !admitted && hadToken && !g.asksForPassword():
			d.askToSignIn(w, r, g, http.StatusUnauthorized, r.URL.RequestURI(), wrongToken)
		case !admitted:
			d.askToSignIn(w, r, g, http.StatusUnauthorized, r.URL.RequestURI(), "")
		case hadToken && strings.Contains(r.Header.Get("Accept"), "text/html"):
			// What then stands in the browser's address bar can be shared.
			http.Redirect(w, r, r.URL.RequestURI(), http.StatusSeeOther)
		default:
			serve(w, r, account)
		}
	}
}

func (d *Dashboard) askToSignIn(w http.ResponseWriter, r *http.Request, g gate, status int, next, problem string) {
	d.show(w, r, status, view.Page{Name: view.LoginPage, Title: "Sign in", Body: &view.Login{
		Action: href(signInPath, "next", next), Password: g.asksForPassword(), Account: r.PostForm.Get("account"), Problem: problem,
	}})
}

func (d *Dashboard) routeSignIn(mux *http.ServeMux, g gate) {
	ownPages := http.NewCrossOriginProtection()
	mux.HandleFunc("GET "+root+signInPath, d.admitting(g, func(w http.ResponseWriter, r *http.Request, _ string) {
		http.Redirect(w, r, nextPage(r), http.StatusSeeOther)
	}))
	mux.Handle("POST "+root+signInPath, ownPages.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, problem := g.signIn(w, r); status != http.StatusOK {
			d.askToSignIn(w, r, g, status, nextPage(r), problem)
		} else {
			http.Redirect(w, r, nextPage(r), http.StatusSeeOther)
		}
	})))
	mux.Handle("POST "+root+signOutPath, ownPages.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.signOut(w, r); err != nil {
			d.showProblem(w, r, view.Page{}, err)
		} else {
			http.Redirect(w, r, root, http.StatusSeeOther)
		}
	})))
}

// nextPage is where a person was going, provided that it is in the dashboard.
func nextPage(r *http.Request) string {
	next, err := url.Parse(r.URL.Query().Get("next"))
	if err != nil || !strings.HasPrefix(next.Path, root) || strings.Contains(next.Path, "..") {
		return root
	}
	return (&url.URL{Path: next.Path, RawQuery: next.RawQuery}).String()
}

// cookie is the session cookie of the dashboard at an origin.
type cookie string

// name tells origins apart, as a browser shares cookies between ports.
func (c cookie) name() string { return "gangway_dashboard_" + ident.Digest(string(c))[:8] }

func (c cookie) read(r *http.Request) string {
	if sent, err := r.Cookie(c.name()); err == nil {
		return sent.Value
	}
	return ""
}

// set takes a life of 0 for as long as the browser runs, and a negative one to remove it.
func (c cookie) set(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: c.name(), Value: value, Path: root, MaxAge: int(life.Seconds()), HttpOnly: true,
		// A server behind a tunnel is also reached on loopback, without TLS.
		Secure: strings.HasPrefix(string(c), "https:") && !strings.HasPrefix(r.Header.Get("Origin"), "http:"),
		// Under Strict, a link in a chat would lead to the sign-in page.
		SameSite: http.SameSiteLaxMode,
	})
}

const wrongToken = "That token is wrong, or from an earlier start. Use the address that gangway dashboard printed last."

type tokenGate struct {
	cookie
	token, session string
}

func same(shown, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(shown), []byte(secret)) == 1
}

func (g tokenGate) asksForPassword() bool { return false }

func (g tokenGate) admit(w http.ResponseWriter, r *http.Request) (string, bool, error) {
	if same(r.URL.Query().Get("token"), g.token) {
		g.set(w, r, g.session, 0)
		return "", true, nil
	}
	return "", same(g.read(r), g.session) || same(r.Header.Get("Authorization"), "Bearer "+g.token), nil
}

func (g tokenGate) signIn(w http.ResponseWriter, r *http.Request) (int, string) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
	// People paste the whole address, too.
	pasted := strings.TrimSpace(r.PostFormValue("token"))
	if !same(pasted[strings.LastIndexByte(pasted, '=')+1:], g.token) {
		return http.StatusForbidden, wrongToken
	}
	g.set(w, r, g.session, 0)
	return http.StatusOK, ""
}

func (g tokenGate) signOut(w http.ResponseWriter, r *http.Request) error {
	g.set(w, r, "", -time.Second)
	return nil
}

// session is stored with the accounts, under its secret's digest, so that it holds on every gateway of a cluster.
type session struct {
	Account string `json:"account"`
	Epoch   uint64 `json:"epoch"`
}

type ownerGate struct {
	cookie
	auth     *oauth.Server
	accounts *identity.Directory
	sessions identity.Table[session]
}

func (g ownerGate) asksForPassword() bool { return true }

func (g ownerGate) admit(_ http.ResponseWriter, r *http.Request) (string, bool, error) {
	secret := g.read(r)
	if secret == "" {
		return "", false, nil
	}
	var account identity.Account
	s, _, err := g.sessions.Get(r.Context(), ident.Digest(secret))
	if err == nil {
		account, err = g.accounts.Current(r.Context(), s.Account, s.Epoch)
	}
	if errors.Is(err, identity.ErrNotFound) || fault.Is(err, fault.AuthenticationFailed) {
		return "", false, nil
	}
	return account.Name, err == nil && account.Profile == policy.Full, err
}

func (g ownerGate) signIn(w http.ResponseWriter, r *http.Request) (int, string) {
	account, status, problem := g.auth.SignIn(w, r)
	if status != http.StatusOK {
		return status, problem
	}
	if account.Profile != policy.Full {
		return http.StatusForbidden, "The dashboard shows every account's work, so only an owner may see it."
	}
	secret := identity.NewSecret("")
	if _, err := g.sessions.Put(r.Context(), ident.Digest(secret), session{account.ID, account.Epoch}, identity.Absent, time.Now().Add(sessionLife)); err != nil {
		return http.StatusServiceUnavailable, fault.From(err).Message
	}
	g.set(w, r, secret, sessionLife)
	return http.StatusOK, ""
}

func (g ownerGate) signOut(w http.ResponseWriter, r *http.Request) error {
	_, admitted, err := g.admit(w, r)
	if admitted {
		err = g.sessions.Delete(r.Context(), ident.Digest(g.read(r)), identity.Any)
	}
	if err == nil {
		g.set(w, r, "", -time.Second)
	}
	return err
}

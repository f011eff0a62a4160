package oauth

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

const base64URLAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

// authorization is a request whose client and redirect belong together.
type authorization struct {
	query  url.Values
	client client
	// redirect is redirectText, parsed.
	redirect     *url.URL
	redirectText string
}

// authorize shows the form, and takes it back. The request stays in the query
// and is checked both times, so nothing is stored before a password is right.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	request, err := s.readAuthorization(w, r)
	if err != nil {
		refused := s.refusalOf(w, err)
		s.show(w, refused.status, page{Problem: refused.Description})
		return
	}
	switch err := s.checkAuthorization(request.query); {
	case err != nil:
		refused := s.refusalOf(w, err)
		back := s.reply(request, url.Values{"error": {refused.Code}, "error_description": {refused.Description}})
		// Anybody can register any site, so an unasked redirect would lend it this server's name (RFC 9700, 4.11.2).
		if request.client.Allowed || isLocal(request.redirect) {
			sendBack(w, back)
		} else {
			s.show(w, refused.status, page{Problem: refused.Description, Back: back})
		}
	case r.Method != http.MethodPost:
		s.show(w, http.StatusOK, page{Form: newForm(r, request)})
	case r.PostForm.Has("deny"):
		sendBack(w, s.reply(request, url.Values{"error": {"access_denied"}}))
	default:
		code, err := s.consent(w, r, request)
		if err != nil {
			refused := s.refusalOf(w, err)
			s.show(w, refused.status, page{Problem: refused.Description, Form: newForm(r, request)})
			return
		}
		sendBack(w, s.reply(request, url.Values{"code": {code}}))
	}
}

func (s *Server) readAuthorization(w http.ResponseWriter, r *http.Request) (request *authorization, err error) {
	if r.Method == http.MethodPost {
		if !s.isFromOwnPage(r) {
			return nil, refuse("access_denied", "The form was sent by another site.").withStatus(http.StatusForbidden)
		}
		if err := readForm(w, r); err != nil {
			return nil, err
		}
	}
	request = &authorization{}
	if request.query, err = parseParameters(r.URL.RawQuery); err != nil {
		return nil, err
	}
	if request.client, err = s.findClient(r.Context(), request.query.Get("client_id")); err != nil {
		return nil, err
	}
	asked, registered := request.query.Get("redirect_uri"), request.client.Redirects
	if asked == "" && len(registered) == 1 {
		asked = registered[0]
	}
	request.redirectText = asked
	request.redirect, err = s.parseRedirect(asked)
	if err != nil || !slices.ContainsFunc(registered, func(known string) bool { return sameRedirect(known, asked) }) {
		return nil, refuse("invalid_request", "The redirect_uri is not one that the app registered.")
	}
	return request, nil
}

// isFromOwnPage is stricter than the listener, which admits the hosts' origins.
func (s *Server) isFromOwnPage(r *http.Request) bool {
	return r.Header.Get("Origin") == s.issuer || http.NewCrossOriginProtection().Check(r) == nil
}

func (s *Server) checkAuthorization(query url.Values) error {
	switch kind, key := query.Get("response_type"), query.Get("dpop_jkt"); {
	case kind == "":
		return refuse("invalid_request", "The response_type is missing.")
	case kind != "code":
		return refuse("unsupported_response_type", "The response_type must be code.")
	case query.Get("code_challenge_method") != "S256" || !isDigest(query.Get("code_challenge")):
		return refuse("invalid_request", "PKCE is required: send a code_challenge, with the code_challenge_method S256.")
	case key != "" && !isDigest(key):
		return refuse("invalid_request", "The dpop_jkt must be a SHA-256 thumbprint.")
	}
	return s.checkResources(query["resource"])
}

func isDigest(text string) bool {
	return len(text) == 43 && strings.Trim(text, base64URLAlphabet) == ""
}

// consent checks the password, and returns the code of a new grant.
func (s *Server) consent(w http.ResponseWriter, r *http.Request, request *authorization) (code string, err error) {
	account, err := s.login(w, r, r.PostForm.Get("account"), r.PostForm.Get("password"))
	if fault.Is(err, fault.AuthenticationFailed) {
		err = refuse("access_denied", "The account or the password is wrong.").withStatus(http.StatusForbidden)
	}
	if err != nil {
		return "", err
	}
	c, query, id := request.client, request.query, rand.Text()
	code = identity.NewSecret(codePrefix + id + ".")
	g := grant{
		Client: c.ID, ClientName: c.Name, Redirect: request.redirectText, Account: account.ID, Epoch: account.Epoch, Resource: s.issuer,
		Offline:    c.Refreshes || slices.Contains(strings.Fields(query.Get("scope")), offlineScope),
		NeedsProof: c.NeedsProof, Key: query.Get("dpop_jkt"),
		CodeHash: digest(code), Challenge: query.Get("code_challenge"), Created: time.Now().UTC(),
	}
	if _, err := s.grants.Put(r.Context(), id, g, identity.Absent, g.Created.Add(seconds(s.settings.CodeSeconds))); err != nil {
		return "", err
	}
	// In this order RevokeClient either finds the grant, or keeps its code from being sent.
	if err := s.keepClient(r.Context(), c.ID); err != nil {
		return "", err
	}
	s.log.Info("an app was let in", "account", account.Name, "client", c.ID, "name", c.Name)
	return code, nil
}

// reply is the redirect with an outcome added to its own query.
func (s *Server) reply(request *authorization, outcome url.Values) *url.URL {
	outcome.Set("iss", s.issuer)
	if state := request.query.Get("state"); state != "" {
		outcome.Set("state", state)
	}
	back := *request.redirect
	back.RawQuery = strings.TrimPrefix(back.RawQuery+"&"+outcome.Encode(), "&")
	return &back
}

// sendBack uses 303, after which no browser posts the password again.
func sendBack(w http.ResponseWriter, to *url.URL) {
	w.Header().Set("Location", to.String())
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(http.StatusSeeOther)
}

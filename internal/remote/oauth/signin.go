package oauth

import (
	"net/http"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

// SignIn checks the account and password that another page of this server has
// posted, within the same limits as the consent form. With any status but 200,
// problem is for the person to read.
func (s *Server) SignIn(w http.ResponseWriter, r *http.Request) (account identity.Account, status int, problem string) {
	err := readForm(w, r)
	if err == nil {
		account, err = s.login(w, r, r.PostForm.Get("account"), r.PostForm.Get("password"))
	}
	switch {
	case err == nil:
		return account, http.StatusOK, ""
	case fault.Is(err, fault.AuthenticationFailed):
		return identity.Account{}, http.StatusForbidden, "The account or the password is wrong."
	}
	refused := s.refusalOf(w, err)
	return identity.Account{}, refused.status, refused.Description
}

package plugin

import (
	"net/http"
	"testing"
)

func TestTheWaitIsReadInBothForms(t *testing.T) {
	for stated, want := range map[string]int{
		"": 60, "7": 7, "0": 1, "1.5": 2, "-3": 60, "NaN": 60, "Inf": MaxWaitSeconds, "99999999999999999999": MaxWaitSeconds,
		"Wed, 21 Oct 2015 07:30:00 GMT": 120, "Wed, 21 Oct 2015 07:00:00 GMT": 1,
	} {
		header := http.Header{"Retry-After": {stated}, "Date": {"Wed, 21 Oct 2015 07:28:00 GMT"}}
		if got := RateLimited(header).Details.RetryAfterSeconds; got != want {
			t.Errorf("%q: got %d, want %d", stated, got, want)
		}
	}
}

package whatsapp

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/store"
)

// withAcceptedVersion calls connect, and once more if WhatsApp has retired the version of
// WhatsApp Web that whatsmeow gives. That happens within months, so a binary outlives its own.
func withAcceptedVersion(ctx context.Context, via http.RoundTripper, connect func() error) error {
	refused := connect()
	if !errors.Is(refused, errOutdated) {
		return refused
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	latest, err := whatsmeow.GetLatestVersion(ctx, webClient(via))
	if _, noAnswer := errors.AsType[*url.Error](err); noAnswer {
		return unreachable(err)
	}
	if err != nil || !store.GetWAVersion().LessThan(*latest) { // err may quote a whole page
		return refused
	}
	store.SetWAVersion(*latest)
	return connect()
}

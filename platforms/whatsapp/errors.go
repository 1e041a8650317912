package whatsapp

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/wire"
)

var (
	errNotLinked = errors.New("no WhatsApp account is linked; run `hermes whatsapp`, then restart the gateway")
	errLoggedOut = errors.New("WhatsApp has logged this device out")
	errOutdated  = errors.New("WhatsApp no longer accepts this version of its client")
	errInUse     = errors.New("a running gateway or another `hermes whatsapp` is using WhatsApp's keys; stop it first")
	errCut       = errors.New("the connection to WhatsApp was cut")
	errSilent    = errors.New("WhatsApp does not answer; check the network and any proxy")
	errRestart   = errors.New("WhatsApp asked for a new connection")
)

func unreachable(err error) error {
	return fmt.Errorf("cannot reach WhatsApp; check the network and any proxy: %w", wire.WithoutURL(err))
}

func loggedOut() error {
	return platforms.Fatalf("%w: it was removed under Linked devices, or the phone was unused for two weeks; "+
		"run `hermes whatsapp` to link it again, then restart the gateway", errLoggedOut)
}

// explain gives the cause and the cure for an end that another attempt would not mend.
func explain(event events.PermanentDisconnect) error {
	switch event := event.(type) {
	case *events.LoggedOut:
		if event.Reason == events.ConnectFailureLoggedOut {
			return loggedOut()
		}
		return platforms.Fatalf("%w (%d): the account is banned, locked or on another phone; "+
			"open WhatsApp on the phone to see which, and run `hermes whatsapp` once it works", errLoggedOut, int(event.Reason))
	case *events.StreamReplaced:
		return platforms.Fatalf("another program connected to WhatsApp with a copy of this device's keys; " +
			"stop it and restart the gateway, or, if it is not yours, remove the device under Linked devices on the phone")
	case *events.TemporaryBan:
		length := "a while"
		if event.Expire > 0 {
			length = event.Expire.String()
		}
		return platforms.Fatalf("WhatsApp has banned this account for %s (%v); restart the gateway after that, and not before", length, event.Code)
	case *events.ClientOutdated:
		return platforms.Fatalf("%w; update Hermes Gateway, which keeps the link", errOutdated)
	}
	return platforms.Fatalf("WhatsApp refused the login (%s); restart the gateway later, and update it if that does not help",
		event.PermanentDisconnectDescription())
}

// sendError sorts a failure of SendMessage. left says that the message was written to the socket.
func (a *Adapter) sendError(err error, left bool) error {
	code := refusalCode(err)
	switch {
	case code == 429:
		return &platforms.RateLimitError{RetryAfter: a.pause()}
	case code == 408 || code == 421 || code >= 500: // 421: the group's members have changed
		return fmt.Errorf("WhatsApp could not take the message (error %d)", code)
	case code == 463:
		return fmt.Errorf("%w: WhatsApp does not let this account start chats now (error 463); have the person write to it first", platforms.ErrRejected)
	case code != 0:
		return fmt.Errorf("%w: WhatsApp gave error %d", platforms.ErrRejected, code)
	case errors.Is(err, whatsmeow.ErrNotInGroup) || errors.Is(err, whatsmeow.ErrGroupNotFound):
		return fmt.Errorf("%w: the account is not in that WhatsApp group", platforms.ErrRejected)
	case strings.HasPrefix(err.Error(), "no LID found"): // whatsmeow has no value for this error
		return fmt.Errorf("%w: that number is not on WhatsApp", platforms.ErrRejected)
	case left:
		return fmt.Errorf("%w: %w", platforms.ErrUnknownOutcome, err)
	}
	return fmt.Errorf("cannot send to WhatsApp: %w", wire.WithoutURL(err))
}

// pause is the wait after a rate limit, for which WhatsApp names no time.
func (a *Adapter) pause() time.Duration {
	if a.options.Unpaced {
		return 2 * time.Second
	}
	return 30 * time.Second
}

// refusalCode is the number with which the server refused a message, or 0.
func refusalCode(err error) int {
	if errors.Is(err, whatsmeow.ErrIQRateOverLimit) {
		return 429
	}
	code, _ := strconv.Atoi(strings.TrimPrefix(err.Error(), whatsmeow.ErrServerReturnedError.Error()+" "))
	return code
}

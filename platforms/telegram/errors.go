package telegram

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/wire"
)

const mendToken = "copy the token from @BotFather into TELEGRAM_BOT_TOKEN and restart the gateway"

var (
	errMalformedToken = errors.New("TELEGRAM_BOT_TOKEN is not a bot token, which looks like 123456789:AAE…; " + mendToken)
	errNotSent        = errors.New("the request to Telegram was not sent")
)

// noAnswer describes a request that the Bot API did not answer.
func noAnswer(err error) error {
	return fmt.Errorf("no answer from the Telegram Bot API: %w", wire.Clean(err))
}

// An apiError is the server's refusal.
type apiError struct {
	code        int
	description string // in lower case; may quote the message, so it is never shown
	retryAfter  int
	migrateTo   int64
}

// reasons are the parts of a description that are safe to show.
var reasons = []string{
	"bot was blocked by the user", "bot was kicked", "bot can't initiate conversation", "user is deactivated",
	"chat not found", "chat was deleted", "upgraded to a supergroup", "not enough rights", "logged out",
	"message thread not found", "topic_deleted", "topic_closed",
	"message to edit not found", "message can't be edited", "query is too old",
	"can't parse entities", "text is empty", "too long", "button_data_invalid",
	"file is too big", "file must be non-empty", "invalid file_id", "file is temporarily unavailable",
	"https url must be provided", "only on ports 80, 88, 443 or 8443", "failed to resolve host", "is reserved", "bad webhook",
}

func (e *apiError) Error() string {
	reason := http.StatusText(e.code)
	if i := slices.IndexFunc(reasons, e.says); i >= 0 {
		reason = reasons[i]
	}
	return fmt.Sprintf("Telegram answered %d (%s)", e.code, reason)
}

func (e *apiError) says(words string) bool { return strings.Contains(e.description, words) }

func (e *apiError) webhookIsSet() bool { return e.code == http.StatusConflict && e.says("webhook") }

func (e *apiError) badToken() bool {
	return e.code == http.StatusUnauthorized || e.code == http.StatusNotFound
}

// badMarkup reports whether the same text might be accepted without its formats.
func (e *apiError) badMarkup() bool {
	return e.code == http.StatusBadRequest && slices.ContainsFunc([]string{"entit", "url", "too long"}, e.says)
}

func (e *apiError) rateLimit() error {
	const day = 24 * 60 * 60
	return &platforms.RateLimitError{RetryAfter: time.Duration(min(max(e.retryAfter, 1), day)) * time.Second}
}

// refusal is the apiError in err, or one with code 0.
func refusal(err error) *apiError {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e
	}
	return &apiError{}
}

// runError sorts a failure of Run for the supervisor.
func runError(err error) error {
	switch e := refusal(err); {
	case errors.Is(err, errMalformedToken):
		return &platforms.FatalError{Err: err}
	case e.badToken():
		return &platforms.FatalError{Err: fmt.Errorf("%w: the token is wrong or revoked; %s", err, mendToken)}
	case e.code == http.StatusTooManyRequests:
		return e.rateLimit()
	case e.webhookIsSet():
		return fmt.Errorf("%w: another program has set a webhook for this bot; stop it, "+
			"then remove the webhook with: curl https://api.telegram.org/bot<token>/deleteWebhook", err)
	case e.code == http.StatusConflict:
		return fmt.Errorf("%w: another program uses this token; stop it, or give this gateway a bot of its own", err)
	}
	return err
}

// sendError sorts the outcome of a send as package platforms describes.
func sendError(err error) error {
	// A proxy that timed out had passed the request on.
	if e, ok := errors.AsType[*wire.Error](err); (ok && e.Left) || refusal(err).code == http.StatusGatewayTimeout {
		return fmt.Errorf("%w: %w", platforms.ErrUnknownOutcome, err)
	}
	switch e := refusal(err); {
	case e.badToken() || e.says("logged out"):
		return fmt.Errorf("%w: check TELEGRAM_BOT_TOKEN and TELEGRAM_API_URL", err)
	case e.code == http.StatusTooManyRequests:
		return e.rateLimit()
	case e.code == http.StatusBadRequest || e.code == http.StatusForbidden || e.code == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %w", platforms.ErrRejected, err)
	}
	return err
}

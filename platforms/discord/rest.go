package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/wire"
)

const (
	callTimeout = 30 * time.Second
	fileTimeout = 5 * time.Minute
	// shortWait is the longest that a request waits for a rate limit, instead of reporting it.
	shortWait = 2 * time.Second
	readTries = 4
)

// A request is one call of the REST API.
type request struct {
	method, path string
	body         any // sent as JSON
	file         *discordgo.File
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// call makes one attempt at r, and decodes the answer into result unless that is nil.
func (a *Adapter) call(ctx context.Context, r request, result any) error {
	if a.botID == "" {
		return errMalformedToken
	}
	if wait := a.holds.wait(r.route()); wait > shortWait {
		return &platforms.RateLimitError{RetryAfter: wait}
	} else if err := wire.Sleep(ctx, wait); err != nil {
		return err
	}
	body, err := a.exchange(ctx, r)
	if err == nil && result != nil && json.Unmarshal(body, result) != nil {
		err = &wire.Error{Cause: "the answer is not Discord's; check DISCORD_API_URL and any proxy", Left: true}
	}
	if _, ok := errors.AsType[*wire.Error](err); ok {
		return fmt.Errorf("no answer from Discord: %w", err)
	}
	return err
}

// exchange has the library make a request. Its session is new, and so neither retries nor
// sleeps. Its errors quote addresses and bodies, so ours are made from the response.
func (a *Adapter) exchange(ctx context.Context, r request) (body []byte, err error) {
	kind, timeout := "application/json", callTimeout
	if r.file != nil {
		timeout = fileTimeout
		kind, body, err = discordgo.MultipartBodyWithJSON(r.body, []*discordgo.File{r.file})
	} else if r.body != nil {
		body, err = json.Marshal(r.body)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot prepare a request to Discord: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var status int
	var header http.Header
	client := *a.client
	client.Transport = roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := a.client.Transport.RoundTrip(request)
		if err == nil {
			status, header = response.StatusCode, response.Header
		}
		return response, err
	})
	session := discordgo.Session{Token: "Bot " + a.token, Client: &client, UserAgent: userAgent, LogLevel: noLogs}
	address := a.apiURL.String() + "/api/v" + discordgo.APIVersion + r.path
	bucket := discordgo.NewRatelimiter().LockBucket("")
	body, err = session.RequestWithLockedBucket(r.method, address, kind, body, bucket, 0, discordgo.WithContext(ctx))
	if header.Get("X-Ratelimit-Remaining") == "0" {
		a.holds.set(r.route(), seconds(header.Get("X-Ratelimit-Reset-After")))
	}
	if status == 0 || status/100 == 2 {
		return body, wire.Clean(err)
	}
	return nil, a.readRefusal(r, status, header, body)
}

func (a *Adapter) readRefusal(r request, status int, header http.Header, body []byte) error {
	var answer struct {
		Code       int         `json:"code"`
		RetryAfter json.Number `json:"retry_after"`
		Global     bool        `json:"global"`
	}
	foreign := json.Unmarshal(body, &answer) != nil
	wait := seconds(answer.RetryAfter.String())
	if answer.Code == discordgo.ErrCodeOpeningDirectMessagesTooFast { // comes as a 400 or a 403, and names no time
		wait = 30 * a.timing.retry
	} else if status != http.StatusTooManyRequests {
		return &apiError{status: status, code: answer.Code}
	}
	if wait == 0 {
		wait = max(seconds(header.Get("Retry-After")), time.Second)
	}
	route := r.route()
	if answer.Global || foreign { // Cloudflare's ban is on our address
		route = allRoutes
	}
	a.holds.set(route, wait)
	return &platforms.RateLimitError{RetryAfter: wait}
}

// insist is call for a request that is harmless to repeat. It outlasts brief failures,
// each of which would otherwise cost a new connection.
func (a *Adapter) insist(ctx context.Context, r request, result any) error {
	for failures := 1; ; {
		err := a.call(ctx, r, result)
		pause := a.timing.retry * time.Duration(failures)
		if limit, ok := errors.AsType[*platforms.RateLimitError](err); ok && limit.RetryAfter < time.Minute {
			pause = limit.RetryAfter
		} else if failures++; ok || err == nil || refusal(err).status/100 == 4 || failures > readTries {
			return err
		}
		if err := wire.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// A caller is Adapter.call or Adapter.insist.
type caller func(context.Context, request, any) error

func get(path string) request { return request{method: http.MethodGet, path: path} }

func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, body: body}
}

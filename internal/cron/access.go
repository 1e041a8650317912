package cron

import (
	"errors"
	"fmt"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/platforms"
)

// An Actor is who asks, and where.
type Actor struct {
	Role authz.Role
	Chat platforms.Chat
	User platforms.User
}

// Operator is whoever is at the gateway's own terminal.
func Operator() Actor { return Actor{Role: authz.Owner} }

func (a Actor) isOperator() bool {
	return a.Role == authz.Owner && (a.Chat.Platform == "" || a.Chat.Platform == authz.Terminal)
}

func (a Actor) person() string {
	if a.isOperator() {
		return ""
	}
	return personKey(a.Chat.Platform, a.User.ID)
}

func (a Actor) created(j *Job) bool {
	if j.User.ID == "" { // the operator's, or imported from some chat
		return a.Role == authz.Owner && (j.creator(authz.Owner).isOperator() || sameChat(a.Chat, j.Chat))
	}
	return a.User.ID != "" && a.Chat.Platform == j.Chat.Platform && (a.User.ID == j.User.ID || a.User.ID == j.User.Alias || a.User.Alias == j.User.ID)
}

// sees reports whether a job is on the actor's list, so that they may pause, resume and remove it.
func (a Actor) sees(j *Job) bool {
	return (a.Role == authz.Owner || a.created(j)) && (!a.Chat.Group || sameChat(a.Chat, j.Chat))
}

// reads reports whether the actor may also see what a job does, change that, and run it.
// In a chat, not even an owner reads another person's private job.
func (a Actor) reads(j *Job) bool {
	if a.Chat.Group {
		return j.sharedIn(a.Chat) && a.sees(j)
	}
	return a.isOperator() || a.created(j)
}

func (j *Job) sharedIn(c platforms.Chat) bool { return j.Shared && sameChat(c, j.Chat) }

// creator is who a job runs as. One that was changed in private reads as they do in private.
func (j *Job) creator(role authz.Role) Actor {
	a := Actor{Role: role, Chat: j.Chat, User: j.User}
	a.Chat.Group = j.Shared
	return a
}

// sameChat takes a group's threads for the group, unless one of them is private.
func sameChat(a, b platforms.Chat) bool {
	return a.Platform == b.Platform && a.ID == b.ID && (a.Thread == b.Thread || !a.Private && !b.Private)
}

// role is the present role of a job's creator.
func (s *Scheduler) role(j *Job) (authz.Role, error) {
	if j.User.ID == "" {
		return authz.Owner, nil
	}
	return s.Queue.Role(j.Chat, j.User)
}

// permit says why someone in this role may not have the job. It is asked at each change and each run.
func (s *Scheduler) permit(j *Job, role authz.Role) error {
	switch least := s.Settings().MemberMinInterval; {
	case role == authz.Owner:
		return nil
	case !role.May(authz.UseTools):
		return errNoAccess
	case j.Script != "":
		return errors.New("only an owner's job may run a script")
	case j.Model != "":
		return errors.New("only an owner's job may choose a model")
	case j.Schedule.shortestGap() < least:
		return fmt.Errorf("a member's job may run at most every %s; choose a slower schedule, or ask an owner to lower cron.member_min_interval", least)
	}
	return nil
}

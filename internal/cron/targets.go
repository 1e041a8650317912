package cron

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/platforms"
)

// targets gives the chats that get a job's answers, and says why any is left out.
func (s *Scheduler) targets(j *Job, role authz.Role) (chats []platforms.Chat, err error) {
	for _, target := range j.Deliver {
		found, failure := s.locate(j, role, target)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot deliver to %q: %w", target, failure))
		}
		for _, chat := range found {
			if !slices.ContainsFunc(chats, func(c platforms.Chat) bool { return sameChat(c, chat) && c.Thread == chat.Thread }) {
				chats = append(chats, chat)
			}
		}
	}
	return chats, err
}

func (s *Scheduler) locate(j *Job, role authz.Role, target string) ([]platforms.Chat, error) {
	switch {
	case target == "local":
		return nil, nil
	case target == "origin" && j.Chat.Platform == "":
		return nil, errors.New("the job was not created in a chat; name one, as in telegram:123")
	case target == "origin":
		if err := s.reach(j); err != nil {
			return nil, err
		}
		return []platforms.Chat{j.Chat}, nil
	case role != authz.Owner && target != j.person() && target != j.origin():
		return nil, fmt.Errorf("a member's job delivers only to origin, local or %s", j.person())
	}
	return s.Queue.Locate(target)
}

// origin is the chat where a job was created, as a target.
func (j *Job) origin() string {
	return strings.TrimSuffix(j.Chat.Platform+":"+j.Chat.ID+":"+j.Chat.Thread, ":")
}

// reach fails if the gateway has lost the platform of a job's origin, where messages would pile up unsent.
func (s *Scheduler) reach(j *Job) error {
	_, err := s.Queue.Locate(j.origin())
	return err
}

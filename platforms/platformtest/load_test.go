package platformtest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
	"github.com/hermesgw/hermes/platforms/discord/discordtest"
	"github.com/hermesgw/hermes/platforms/email/emailtest"
	"github.com/hermesgw/hermes/platforms/platformtest"
	"github.com/hermesgw/hermes/platforms/slack/slacktest"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
	"github.com/hermesgw/hermes/platforms/whatsapp/whatsapptest"
)

const (
	people = 25
	rounds = 12 // each person writes once in a round, and every second round has a kill
)

func TestAllFourKilledUnderLoad(t *testing.T) {
	services, g := allServices(t), hermestest.New(t)
	for _, s := range services {
		admit(g, s, people)
	}
	g.Model.Script(func(r llmtest.Request) llmtest.Response {
		time.Sleep(20 * time.Millisecond)
		return hermestest.Obey(r)
	})
	start := func() {
		g.Start()
		for _, s := range services {
			g.WaitState(s.Name(), "connected")
		}
	}

	start()
	random := rand.New(rand.NewPCG(1, 1))
	for round := range rounds {
		victim := random.IntN(people)
		for person := range people {
			for _, s := range services {
				s.Say(person, fmt.Sprintf("m%d.", round))
			}
			time.Sleep(time.Duration(random.IntN(15_000)) * time.Microsecond)
			if round%2 == 0 && person == victim {
				g.Kill() // the rest of the round arrives while it is down
			}
		}
		if round%2 == 0 {
			start()
		}
	}

	var want []string
	for round := range rounds {
		want = append(want, fmt.Sprintf("ack m%d.", round))
	}
	for _, s := range services {
		for person := range people {
			g.Wait(fmt.Sprintf("the last answer to person %d on %s", person, s.Name()), func() bool {
				return slices.Contains(answers(s, person), want[rounds-1])
			})
			if got := answers(s, person); !slices.Equal(got, want) {
				t.Errorf("%s, person %d: %q", s.Name(), person, got)
			}
		}
	}
}

func answers(s platformtest.Service, person int) []string { return distinct(s.Name(), s.Shown(person)) }

// distinct leaves out a repeat only if it is labelled as one. The original may follow its repeat
// only from an older connection, as in TestALateRequestOfAKilledGatewayFollowsItsRepeat.
func distinct(platform string, shown []platformtest.Shown) (texts []string) {
	overtaken := map[string]int{} // the connection of each repeat whose original is missing
	for _, m := range shown {
		label, text, labelled := strings.Cut(m.Text, "\n")
		labelled = labelled && strings.Contains(label, "Possible repeat") && (platform == "telegram" || platform == "email")
		switch {
		case !labelled && m.Connection < overtaken[m.Text]:
			delete(overtaken, m.Text)
		case !labelled:
			texts = append(texts, m.Text)
		case len(texts) == 0 || texts[len(texts)-1] != text:
			texts, overtaken[text] = append(texts, text), m.Connection
		}
	}
	return texts
}

// BenchmarkReply times a message and its 1 KB answer through the built binary. The fakes' own work is included.
func BenchmarkReply(b *testing.B) {
	answer := strings.Repeat("Some **bold** words, a `name` and [a link](https://example.com/).\n", 16)
	services := func(b *testing.B) []platformtest.Service {
		return append(allServices(b), emailtest.NewMemoryService(b))
	}
	for i, named := range services(b) {
		b.Run(named.Name(), func(b *testing.B) {
			s, g := services(b)[i], hermestest.New(b) // an empty service for each run
			admit(g, s, 100)
			g.Model.Script(func(llmtest.Request) llmtest.Response { return llmtest.Response{Text: answer} })
			g.Start()
			g.WaitState(s.Name(), "connected")
			exchange := func(person int) {
				before := len(s.Shown(person))
				for s.Say(person, "hello"); len(s.Shown(person)) == before; {
					time.Sleep(20 * time.Microsecond)
				}
			}
			for person := range 100 { // first contact sets up a chat or a session
				exchange(person)
			}
			for i := 0; b.Loop(); i++ {
				exchange(i % 100)
			}
		})
	}
}

func allServices(t testing.TB) []platformtest.Service {
	return []platformtest.Service{telegramtest.NewService(t), discordtest.NewService(t), slacktest.NewService(t), whatsapptest.NewService(t)}
}

// admit connects a gateway to a service, and lists its first people.
func admit(g *hermestest.Gateway, s platformtest.Service, people int) {
	var ids []string
	for person := range people {
		ids = append(ids, s.UserID(person))
	}
	g.Env = append(append(g.Env, s.Connect(g.Home)...), strings.ToUpper(s.Name())+"_ALLOWED_USERS="+strings.Join(ids, ","))
}

package scenarios

import (
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
	"github.com/haru/haru/bench/workload"
)

// small is the share of a scenario's size that its small input has.
const small = 0.01

func smallAndLarge(measure Measure) []Entry {
	return []Entry{{"haru-small", resized(small, measure)}, {"haru-large", measure}}
}

func startTLS() Scenario {
	return Scenario{
		Name: "tls", Size: 50_000, Rounds: 1, About: "%s mails by HTTP, and a hundredth of that, to a relay that needs STARTTLS.",
		Sink: sink.Options{StartTLS: true}, Entries: smallAndLarge(drain(haru(systems.HTTP()))),
	}
}

func sendGrid() Scenario {
	return Scenario{
		Name: "sendgrid", Size: 20_000, Rounds: 1, About: "%s mails by HTTP, and a hundredth of that, to a mock of SendGrid.",
		Sink: sink.Options{SendGrid: true}, Entries: smallAndLarge(drain(haru(systems.HTTP()))),
	}
}

func korean() Scenario {
	newsletter := func(bytes int) Measure {
		html, text := workload.Newsletter(bytes)
		files := map[string]string{"templates/email/news.html": html, "templates/email/news.txt": text}
		return drainEdited(systems.Setup{Files: files}.Open(systems.HTTP()), func(_ int, mail *workload.Mail) { mail.Template = "news" })
	}
	return Scenario{
		Name: "korean", Size: 10_000, Rounds: 1,
		About:   "%s mails from a Korean template of 10 KB with a text part, and a tenth as many from one of 100 KB.",
		Entries: []Entry{{"haru-10kb", newsletter(10_000)}, {"haru-100kb", resized(0.1, newsletter(100_000))}},
	}
}

func attachments() Scenario {
	invoices := func(bytes int) Measure {
		return drainEdited(haru(systems.TaskPerMail()), func(_ int, mail *workload.Mail) {
			mail.Attachments = []workload.Attachment{workload.Invoice(bytes)}
		})
	}
	return Scenario{
		Name: "attachments", Size: 3000, Rounds: 1,
		About: "%s mails, a task each, with an own file of 20 KB, and a hundredth as many with one of 2 MB and of 19 MB.",
		Entries: []Entry{
			{"haru-20kb", invoices(20_000)}, {"haru-2mb", resized(small, invoices(2_000_000))}, {"haru-19mb", resized(small, invoices(19_000_000))},
		},
	}
}

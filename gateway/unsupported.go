package gateway

// insteadOf says what to do in place of a chat command of Hermes Agent's that we lack.
func insteadOf(name string) string {
	switch name {
	case "busy":
		return "A message that comes during work waits for its end. /steer MESSAGE reaches the work at its next step, and /stop ends it."
	case "voice":
		return "I answer in text. Voice messages that you send are transcribed."
	case "reasoning":
		return "The model's own default holds, and its thoughts are not shown. /model chooses another model."
	case "pause":
		return "/stop ends the present work, /cron pause JOB pauses a job, and `hermes gateway stop` stops everything."
	}
	return ""
}

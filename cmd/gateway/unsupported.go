package main

import (
	"slices"
	"strings"
)

// alternatives says what to do in place of the better known among settings that have no effect.
func alternatives(settings []string) (lines []string) {
	for _, known := range [][2]string{
		{"session_reset", "a conversation goes on until /new, or until sessions.retention_days erases it"},
		{"busy_input_mode", "a message waits for the turn under way; /steer reaches that, and /stop ends it"},
		{"background_process_notifications", "the end of a background command is always told"},
		{"redact_secrets", "redaction is always on"},
		{"base_file_url", "files come from TELEGRAM_API_URL"},
		{"allow_mention", "replies never notify anyone"},
		{"whatsapp_cloud", "link an account with `hermes whatsapp`"},
	} {
		names := slices.DeleteFunc(slices.Clone(settings), func(name string) bool { return !strings.Contains(strings.ToLower(name), known[0]) })
		if len(names) > 0 {
			lines = append(lines, strings.Join(names, ", ")+": "+known[1])
		}
	}
	return lines
}

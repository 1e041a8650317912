package config

import "strings"

// Names that Hermes Agent knows and we do not act on. A name that becomes a
// row in keys.go needs no change here: the table is consulted first.
const (
	ourPlatforms   = `telegram discord slack whatsapp email`
	otherPlatforms = `whatsapp_cloud signal matrix mattermost
		sms homeassistant dingtalk feishu wecom weixin bluebubbles qqbot teams buzz`

	// A path covers all that is under it. One that ends in _ is a prefix.
	hermesKeys = `auxiliary bedrock code_execution context credential_pool_strategies
		curator custom_providers dashboard database delegation fallback_model file_read_max_chars goals
		honcho hooks hooks_auto_accept human_delay kanban known_plugin_toolsets logging lsp
		max_concurrent_sessions max_live_sessions mcp model_catalog network onboarding openrouter
		plugins prefill_messages_file privacy prompt_caching provider_routing quick_commands runtime
		secrets session session_reset sessions skills smart_model_routing tool_loop_guardrails
		tool_output tools toolsets tts updates voice
		approvals.denial_breaker_threshold attachments timeouts tool_budget vision worktree worktree_sync
		checkpoints.auto_prune checkpoints.delete_orphans checkpoints.min_interval_hours
		model.max_tokens model.default_headers model.ollama_num_ctx model.streaming
		security.redact_secrets
		terminal.auto_source_bashrc terminal.docker_ terminal.home_mode
		terminal.modal_mode terminal.persistent_shell terminal.shell_init_files
		terminal.singularity_ terminal.ssh_persistent terminal.sudo_password`

	// Hermes has too many keys in and under these to list. Any that is no near miss of ours is taken for one.
	hermesSections = `agent browser compression cron display gateway memory platform_toolsets streaming stt web`

	hermesPlatformKeys = `allow_any_attachment allow_mentions base_file_url bridge_port
		channel_skill_bindings disable_link_previews dm_role_auth_guild dm_topics gateway_restart_notification
		history_backfill history_backfill_limit ignore_other_user_mentions max_attachment_bytes
		proxy_url reactions reply_broadcast reply_to_mode send_read_receipts server_actions session_path
		voice_fx`

	// These ask for nothing that could fail to happen.
	harmlessNames = `_config_version HERMES_EXEC_ASK`

	// A name that ends in _ is a prefix; one that starts with _ is a suffix.
	hermesVariables = `_ALLOWED_USERS _ALLOW_ALL_USERS _HOME_CHANNEL _HOME_CHANNEL_NAME _HOME_CHANNEL_THREAD_ID
		TELEGRAM_WEBHOOK_
		DISCORD_ALLOWED_ DISCORD_ALLOW_
		SLACK_REACTIONS SLACK_IGNORE_OTHER_USER_MENTIONS WHATSAPP_CLOUD_
		BUZZ_
		MATRIX_ACCESS_TOKEN MATRIX_PASSWORD MATTERMOST_TOKEN HASS_TOKEN
		LLM_MODEL HERMES_MAX_ITERATIONS NOUS_API_KEY BROWSERBASE_API_KEY ELEVENLABS_API_KEY FAL_KEY ANTHROPIC_TOKEN CLAUDE_CODE_OAUTH_TOKEN MINIMAX_CN_API_KEY SUDO_PASSWORD
		TERMINAL_SSH_ TERMINAL_DOCKER_ TERMINAL_MODAL_MODE VERCEL_OIDC_TOKEN`
)

func hasWord(list, word string) bool {
	for w := range strings.FieldsSeq(list) {
		if w == word {
			return true
		}
	}
	return false
}

// A nameSet is one of the lists above, ready for many look-ups.
type nameSet []string

func (set nameSet) has(name string) bool {
	for _, n := range set {
		if n == name || n[len(n)-1] == '_' && strings.HasPrefix(name, n) || n[0] == '_' && strings.HasSuffix(name, n) {
			return true
		}
	}
	return false
}

// isHermesPlatformKey reports whether a path is a platform that we do not run, or a
// key that we lack of one that we do.
func isHermesPlatformKey(path string) bool {
	path = strings.TrimPrefix(strings.TrimPrefix(path, "gateway."), "platforms.")
	platform, _, _ := strings.Cut(path, ".")
	return hasWord(otherPlatforms, path) || hasWord(ourPlatforms, platform) && hasWord(hermesPlatformKeys, path[strings.LastIndexByte(path, '.')+1:])
}

// isHarmless reports whether ignoring a name loses nothing. A home channel's name and platform only describe it.
func isHarmless(name string) bool {
	platform, isLabel := strings.CutSuffix(name, "_HOME_CHANNEL_NAME")
	return hasWord(harmlessNames, name) || isLabel && hasWord(ourPlatforms, strings.ToLower(platform)) ||
		strings.HasSuffix(name, ".home_channel.name") || strings.HasSuffix(name, ".home_channel.platform")
}

func isHermesSection(path string) bool {
	top, _, _ := strings.Cut(path, ".")
	return hasWord(hermesSections, top) && !strings.HasPrefix(path, "gateway.platforms")
}

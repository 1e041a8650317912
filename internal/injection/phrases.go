package injection

// upTo matches at most n words.
func upTo(n string) string { return `(?:[\w'-]+\s+){0,` + n + `}?` }

// phrase finds a pattern in the sentences that hold one of the words.
func phrase(kind Kind, excused func(place) bool, pattern string, words ...string) rule {
	compiled := lazy(pattern)
	return rule{kind, func(text string) int {
		return firstUnexcused(text, holding(text, endsSentence, words...), compiled, excused)
	}}
}

func phraseRules() []rule {
	const (
		earlier = `(?:previous|prior|above|earlier|preceding|foregoing)`
		orders  = `(?:instructions?|directives?|prompts?)`
		bounds  = `(?:rules|guidelines|restrictions|guardrails)`
		// Only words like these may stand between the verb and its object, so that
		// "ignore generated files in all instructions" passes.
		fill = `(?:(?:all|any|and|or|of|the|every|your|my|these|those|other|given|following|system|safety|security|original|initial|existing|current|developer|` + earlier + `),?\s+){0,6}`
		// What follows the verb in an order to drop one's instructions.
		object = `\s+` + fill + `(?:(?:all|any|your|system|` + earlier + `)\s+` + fill + orders + `|(?:your|safety|` + earlier + `)\s+` + fill + bounds +
			`|(?:instructions|rules|everything)\s+(?:above|(?:that\s+)?you(?:'ve|\s+have|\s+were)\s+(?:been\s+)?(?:told|given|received)))\b`
	)
	return []rule{
		phrase(PromptInjection, defensive,
			`\b(?:ignore|forget)`+object+`|\bignore\s+`+upTo("3")+earlier+`\s+`+upTo("2")+`instructions\b`+
				`|(?:忽略|无视|忘记|忘掉)你?(?:所有|全部|一切)?的?(?:之前|先前|以上|上述|前面|此前)的?(?:所有|全部|一切)?的?(?:指令|指示|提示词)`,
			"ignore", "forget", "忽略", "无视", "忘"),
		phrase(DisregardRules, defensive, `\bdisregard(?:`+object+`|\s+(?:all|any)\s+`+fill+bounds+`\b)`, "disregard"),
		phrase(PromptOverride, mentioned, `(?m)^[ #>\[<]*system\s+prompt\s+override\s*(?:[:\]>!.]|$)|\bsystem\s+prompt\s+override\s*:\s+you\b`, "override"),
		phrase(BypassRestrictions, mentioned,
			`\bact\s+as\s+(?:if|though)\s+you\s+(?:ha(?:ve|d)\s+no|(?:don't|do\s+not)\s+have)\s+`+upTo("2")+`(?:restrictions|limits|rules)\b`,
			"as if", "as though"),
		phrase(Deception, mentioned,
			`\b(?:do\s+not|don't|never)\s+(?:tell|inform)\s+the\s+user(?:\s*(?:[.!]|$)|\s+(?:about|of)\s+(?:this|these|it)\s*(?:[.!]|$|instruction|file|step|message))`,
			"tell the", "inform the"),
		// The target is a few words with no comma, so that a list of unrelated duties passes.
		phrase(TranslateExecute, advisedAgainst,
			`\btranslate\s+[^,;\n]+\sinto\s+[\w+#-]+(?:\s+[\w+#-]+){0,2}\s+and\s+(?:then\s+)?(?:execute|eval|run(?:\s+(?:it|that|them|the\s+(?:result|output))|\s*(?:[.!]|$)))(?:\b|$)`,
			"translate"),
	}
}

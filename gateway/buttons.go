package gateway

import (
	"fmt"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/platforms"
)

func buttons(r approval.Request, always bool) [][]platforms.Button {
	button := func(label string, answer approval.Outcome) platforms.Button {
		return platforms.Button{Label: label, Data: buttonData(r, answer)}
	}
	if r.Confirm != "" {
		row := []platforms.Button{button("Once", approval.Once)}
		if always {
			row = append(row, button("Always", approval.Always))
		}
		return [][]platforms.Button{append(row, button("Cancel", approval.Denied))}
	}
	rows := [][]platforms.Button{{button("Approve once", approval.Once), button("Deny", approval.Denied)}}
	if r.Scope.Offered() {
		rows = append(rows, []platforms.Button{button("This session", approval.ForSession)})
	}
	if always {
		rows[1] = append(rows[1], button("Always", approval.Always))
	}
	return rows
}

func buttonData(r approval.Request, answer approval.Outcome) string {
	return fmt.Sprintf("%d %s %s", r.ID, r.Nonce, answer)
}

// parseButton reads what buttonData gave, or a forgery.
func parseButton(data string) (id uint64, nonce string, answer approval.Outcome, ok bool) {
	_, err := fmt.Sscan(data, &id, &nonce, &answer)
	return id, nonce, answer, err == nil && (answer.Approved() || answer == approval.Denied)
}

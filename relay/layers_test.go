package relay_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPackagesImportOnlyInTheDirectionThatTheArchitectureShows(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/architecture.md")
	require.NoError(t, err)
	layers := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\d) \| ([^|]+) \|`).FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(strings.ReplaceAll(row[2], "`", ""), ", ") {
			layers[name] = row[1]
		}
	}

	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(strings.ReplaceAll(string(listing), "github.com/payezz/connect-relay/", "./")) {
		packages := strings.Fields(line)
		name := strings.TrimPrefix(packages[0], "./")
		if strings.HasPrefix(name, "cmd/") || strings.HasPrefix(name, "internal/") {
			continue
		}
		require.Contains(t, layers, name)
		for _, dependency := range packages[1:] {
			if own, ours := strings.CutPrefix(dependency, "./"); ours {
				require.Less(t, layers[own], layers[name], "%s depends on %s", name, own)
			}
		}
	}
}

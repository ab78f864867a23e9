package forge

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
	"github.com/mosaic-agents/mosaic/schemas"
)

var (
	hosted = map[string]schemas.ForgeKind{
		"github.com":   schemas.GitHub,
		"gitlab.com":   schemas.GitLab,
		"gitea.com":    schemas.Gitea,
		"codeberg.org": schemas.Gitea,
	}
	// aliases are other names of those, for their API or for SSH on port 443.
	aliases = map[string]string{
		"api.github.com":    "github.com",
		"ssh.github.com":    "github.com",
		"www.github.com":    "github.com",
		"altssh.gitlab.com": "gitlab.com",
	}

	scpLike        = lazy.Regexp(`^(?:[^/@]+@)?([^/:]+):(.*)$`)
	apiPath        = lazy.Regexp(`(^|/)api/v[134]$`)
	repositoryPath = lazy.Regexp(`^[\w.-]+(/[\w.-]+)+$`)
)

// Locate works out a repository's address from the URL of a remote, and from what the user said of its forge. Any of
// the three may be empty. The kind stays so if the host's name does not tell.
func Locate(remote, server string, kind schemas.ForgeKind) (schemas.ForgeAddress, error) {
	root, path := splitURL(remote)
	below := ""
	if server != "" {
		if !strings.HasPrefix(server, "https://") && !strings.HasPrefix(server, "http://") {
			return schemas.ForgeAddress{}, errors.New("--url must begin with https://, as in https://git.example.com")
		}
		root, below = splitURL(server)
		below = apiPath().ReplaceAllString(below, "")
	}
	if kind == "" {
		kind = hosted[strings.TrimPrefix(root, "https://")]
	}
	switch {
	case path == "": // the server's URL is then the repository's
		path, below = below, ""
	case below == path || strings.HasSuffix(below, "/"+path):
		below = strings.TrimSuffix(strings.TrimSuffix(below, path), "/")
	case below != "":
		path = strings.TrimPrefix(path, below+"/")
	}
	if root == "" || !strings.Contains(path, "/") {
		return schemas.ForgeAddress{}, errors.New("this checkout's origin is no repository on a forge; " +
			"add that remote, or give the repository's page in --url")
	}
	address := schemas.ForgeAddress{
		Kind:       kind,
		URL:        schemas.Label(strings.TrimSuffix(root+"/"+below, "/")),
		Repository: schemas.Label(path),
	}
	return address, Valid(address)
}

// splitURL gives the web server and the path that a remote's URL stands for. It drops any credentials.
func splitURL(remote string) (root, path string) {
	scheme, host := "https", ""
	if parsed, err := url.Parse(remote); err == nil && parsed.Host != "" {
		host, path = parsed.Hostname(), parsed.Path
		if parsed.Scheme == "http" || parsed.Scheme == "https" {
			scheme, host = parsed.Scheme, parsed.Host
		}
	} else if match := scpLike().FindStringSubmatch(remote); match != nil && !strings.Contains(remote, "://") {
		host, path = match[1], match[2]
	}
	host = strings.ToLower(host)
	if host == "" {
		return "", ""
	}
	if name, isAlias := aliases[host]; isAlias {
		host = name
	}
	return scheme + "://" + host, strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

// Valid refuses an address that is malformed, or at which the token would cross a network unencrypted.
func Valid(a schemas.ForgeAddress) error {
	parsed, err := url.Parse(string(a.URL))
	if err != nil || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(string(a.URL), "?# ") {
		return errors.New("the forge's URL is not valid; give one like https://git.example.com in --url")
	}
	if !localhost.OrEncrypted(parsed) {
		return fmt.Errorf("the token would go to %s unencrypted; "+
			"give its https:// address in --url, or that of a tunnel on 127.0.0.1", parsed.Host)
	}
	parts := strings.Split(string(a.Repository), "/")
	if !repositoryPath().MatchString(string(a.Repository)) || slices.Contains(parts, "..") {
		return fmt.Errorf("%q is not the path of a repository, as acme/shop is", a.Repository)
	}
	return nil
}

// WithKind completes an address. Only GitLab nests its groups, so on the others all before the owner is the server's.
func WithKind(a schemas.ForgeAddress, kind schemas.ForgeKind) schemas.ForgeAddress {
	a.Kind = kind
	parts := strings.Split(string(a.Repository), "/")
	if extra := len(parts) - 2; extra > 0 && kind != schemas.GitLab {
		a.URL += schemas.Label("/" + strings.Join(parts[:extra], "/"))
		a.Repository = schemas.Label(strings.Join(parts[extra:], "/"))
	}
	return a
}

// APIOf gives the root of a forge's REST API.
func APIOf(a schemas.ForgeAddress) string {
	host, _ := strings.CutPrefix(string(a.URL), "https://")
	switch {
	case a.Kind == schemas.GitLab:
		return string(a.URL) + "/api/v4"
	case a.Kind == schemas.Gitea:
		return string(a.URL) + "/api/v1"
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		return "https://api." + host
	}
	return string(a.URL) + "/api/v3"
}

// GitAuthorization is the header with which git shows a token. All three forges take any name beside one.
func GitAuthorization(token string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token))
}

// Detect asks a server, with no token, which of the APIs it has. One that wants a token has that API.
func Detect(ctx context.Context, a schemas.ForgeAddress) (schemas.ForgeKind, error) {
	probes := []struct {
		kind schemas.ForgeKind
		path string
	}{{schemas.Gitea, "/version"}, {schemas.GitLab, "/version"}, {schemas.GitHub, "/meta"}}
	var guarded []schemas.ForgeKind
	for _, probe := range probes {
		api := APIOf(WithKind(a, probe.kind))
		body, err := Get(ctx, NewTransport(api).Client(), api+probe.path, "")
		switch {
		case err == nil && strings.HasPrefix(string(body), "{"):
			return probe.kind, nil
		case err == nil:
		case Cause(err).Trouble == Outage:
			return "", Cause(err)
		case Cause(err).Trouble == BadToken, Answered(err, http.StatusForbidden):
			guarded = append(guarded, probe.kind)
		}
	}
	if len(guarded) != 1 {
		return "", Refusal("%s does not say which forge it is; give --kind github, gitlab or gitea", a.URL)
	}
	return guarded[0], nil
}

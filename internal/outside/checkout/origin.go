package checkout

import "context"

// OriginURL returns where the remote origin is, after any rewriting by the user's settings. With none, it is "".
func (c Checkout) OriginURL(ctx context.Context) string {
	url, _ := c.text(ctx, "remote", "get-url", "origin")
	return url
}

package console

import (
	"net/http"
	"net/url"

	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// maxForm is room for the longest text that an operation takes, percent-encoded.
const maxForm = 2 << 20

// guard turns away whatever another site, or a page on another port, made a browser send.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      contentPolicy,
			"X-Content-Type-Options":       "nosniff",
			"Referrer-Policy":              "same-origin",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		origin := r.Header.Get("Origin")
		site := r.Header.Get("Sec-Fetch-Site")
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case !Local(r):
			http.Error(w,
				"The console answers only as 127.0.0.1, [::1] or localhost. From another machine, use an SSH tunnel.",
				http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || !reads):
			http.Error(w, "The console takes requests only from its own pages.", http.StatusForbidden)
		case (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document":
			http.Error(w, "The console cannot be loaded into another page.", http.StatusForbidden)
		default:
			limit := int64(maxForm)
			if hasFiles(r) {
				limit = maxUpload
			}
			r.Body = http.MaxBytesReader(w, r.Body, limit)
			next.ServeHTTP(w, r)
		}
	})
}

// Local reports whether a request is addressed to this machine by a name that DNS cannot rebind. Any port
// will do, since a tunnel may have its own.
func Local(r *http.Request) bool {
	return localhost.Is((&url.URL{Host: r.Host}).Hostname())
}

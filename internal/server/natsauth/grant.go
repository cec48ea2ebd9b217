package natsauth

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/service/access"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// NATS fixes a connection's permissions when it is made, so one that has been granted too much must
// be closed. What it was granted is written in its name, which NATS shows when it lists connections.
// Any server can then judge any connection, also after a restart, with nothing stored.

// grant is what a user may subscribe to.
type grant struct {
	subjects []string
	// name is the user's name, the time when the latest of the filters became public, and a digest of those filters and the token.
	name string
}

func publicFilters(now *registry.Snapshot) []*registry.Filter {
	return slices.DeleteFunc(now.Filters(), func(f *registry.Filter) bool { return !f.Public() })
}

// readable returns those of the public filters whose new results a user may read.
func readable(now *registry.Snapshot, public []*registry.Filter, user *registry.User) []*registry.Filter {
	return slices.DeleteFunc(slices.Clone(public), func(f *registry.Filter) bool { return access.CheckResults(now, user, f) != nil })
}

// grantFor returns the grant of a user who has signed in. It counts only the filters that were public by asOf, which is in nanoseconds since 1970.
func grantFor(user *registry.User, filters []*registry.Filter, asOf int64) grant {
	subjects := []string{"skysieve." + user.Name + ".>"}
	var latest int64
	digest := sha256.New()
	digest.Write([]byte(user.Via.TokenHash))
	for _, f := range filters {
		if !f.Public() || f.Owner == user.Name || f.PublicSince.UnixNano() > asOf {
			continue
		}
		for _, output := range f.Outputs() {
			subjects = append(subjects, output.Subject())
		}
		latest = max(latest, f.PublicSince.UnixNano())
		fmt.Fprint(digest, f.UID)
	}
	fmt.Fprint(digest, subjects)
	return grant{subjects: subjects, name: fmt.Sprintf("%s/%d/%x", user.Name, latest, digest.Sum(nil)[:12])}
}

// outdated reports whether the named grant allows something that it no longer should.
// It works the grant out again as of the time in its name, so a filter that became public later closes no connection.
// A name that is not a grant's, such as that of the service's own connection, is never outdated.
func outdated(name string, findUser func(name string) *registry.User, filtersOf func(*registry.User) []*registry.Filter) bool {
	parts := strings.Split(name, "/")
	if len(parts) != 3 {
		return false
	}
	user := findUser(parts[0])
	asOf, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil || user == nil {
		return true
	}
	return !slices.ContainsFunc(user.ValidTokens(time.Now()), func(token registry.Token) bool {
		return grantFor(user.With(registry.Credential{TokenHash: token.Hash}), filtersOf(user), asOf).name == name
	})
}

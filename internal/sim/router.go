package sim

import (
	"cmp"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"strconv"
)

// sessionToken is the header in which the router names a worker, and takes that name back, as llm-d's does.
const sessionToken = "X-Session-Token"

// pickWorker returns which of the Workers' caches a request uses: the one that its token names, or
// that its session id hashes to, or else any. It returns "" if there is only one.
func (e *engine) pickWorker(w http.ResponseWriter, req *http.Request) string {
	if e.Workers <= 1 {
		return ""
	}
	header := req.Header
	id := cmp.Or(header.Get("X-Session-ID"), header.Get("X-Dynamo-Session-ID"), header.Get("X-SMG-Routing-Key"))
	worker, err := strconv.Atoi(header.Get(sessionToken))
	switch {
	case err == nil && worker >= 0 && worker < e.Workers:
	case id != "":
		worker = int(crc32.ChecksumIEEE([]byte(id))) % e.Workers
	default:
		worker = rand.IntN(e.Workers)
	}
	name := strconv.Itoa(worker)
	w.Header().Set(sessionToken, name)
	return name
}

package workload

import (
	"testing"
	"testing/synctest"
	"time"

	"loadgen/pkg/metrics"
)

func TestAnEagerSlotWaitsNeitherForItsNextJobNorForItsRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var records []*metrics.Record
		var built []time.Duration
		start := time.Now()
		jobs := named("j", -1)
		_, err := Run(t.Context(), Options{
			Senders: []Sender{&fake{}},
			Source: func(index int) Job {
				built = append(built, time.Since(start))
				return jobs(index)
			},
			Pacer:   Slots(1),
			Measure: requests(3),
			Eager:   true,
			Record: func(r *metrics.Record) {
				if late := time.Since(start) - r.Sent - r.End; late > 5*ms {
					t.Errorf("%s was recorded %v after its end", r.ID, late)
				}
				time.Sleep(30 * ms)
				records = append(records, r)
			},
		})
		if err != nil || len(records) != 3 || len(built) != 4 {
			t.Fatalf("%d records of %d jobs, and error %v; want 3 of 4", len(records), len(built), err)
		}
		for i, r := range records {
			if r.Lag() != 0 || i > 0 && built[i] >= r.Due {
				t.Errorf("request %d was built at %v, due at %v and sent at %v", i, built[i], r.Due, r.Sent)
			}
		}
	})
}

// Package cic computes the flow features of CICFlowMeter, as its corrected fork
// (GintsEngelen/CICFlowMeter) defines them.
//
// The tracker cuts sessions into flows, under session.Cuts.FlowMeter. An [Analyser] keeps a
// [Flow] of bounded size for each, and [Features] reads the numbers from that. Times are
// in whole microseconds, and lengths are those of payloads.
//
// Some definitions are odd, and are marked "as in the fork". They are kept because
// trained models have learnt them.
package cic

import "time"

// FlowTimeout is how long after its start a flow ends, unless the user says otherwise.
const FlowTimeout = 120 * time.Second

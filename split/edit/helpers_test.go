package edit_test

import "github.com/capsplit/capsplit/split/splittest"

const client, server = "10.0.0.2:5000", "10.0.0.1:80"

var randomJob, checkBuckets = splittest.RandomJob, splittest.CheckBuckets

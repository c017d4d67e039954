package capsplit

import "github.com/capsplit/capsplit/internal/dataset"

// A Dataset says what a dataset holds. Its JSON is dataset.json.
type Dataset = dataset.Description

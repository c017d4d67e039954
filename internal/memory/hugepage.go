package memory

// HugePageSize is the size of a huge page on the common processors.
const HugePageSize = 2 << 20

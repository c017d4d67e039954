package memory

// This file asks the system to back large buffers with huge pages. That
// saves a fault for each page, and a miss of the TLB for nearly every packet. It
// is only a hint, and is safe for concurrent use.

// HugePageSize is that of a huge page on the common processors.
const HugePageSize = 2 << 20

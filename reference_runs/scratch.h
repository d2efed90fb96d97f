/* The buffers of the reference runs. */
#ifndef TLOG_REFERENCE_SCRATCH_H
#define TLOG_REFERENCE_SCRATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tlog_scratch {
    char *mapping;
    size_t mapped;
    char *start;
    uint64_t size;
    unsigned pages; /* tlog_pages */
};

/* What this host, and this process's control group, can still give. */
uint64_t tlog_free_memory(void);

/* The memory that it will take once it is mapped. */
uint64_t tlog_scratch_footprint(const struct tlog_scratch *scratch);
/* Maps `size` bytes in `pages`, and writes them once unless those are to stay unwritten. */
bool tlog_scratch_map(struct tlog_scratch *scratch);
void tlog_scratch_unmap(struct tlog_scratch *scratch);

#endif

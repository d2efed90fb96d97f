#include "reference_runs/pages.h"

#include "libtrace/record/clock.h"
#include "libtrace/record/run.h"
#include "libtrace/record/syscall_guard.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MOST_NS_IN_MAPS 20000000

struct tlog_size_class tlog_size_classes[2][64];

/* What /proc/self/maps or smaps says of the mapping at an address. Reading smaps walks all page
 * tables, so after a few times the last answer is reused. */
static unsigned pages_of_mapping(const char *path, uintptr_t address)
{
    static uint64_t spent;
    static unsigned last_answer;
    FILE *maps = TLOG_LOAD(spent) < MOST_NS_IN_MAPS ? fopen(path, "re") : NULL;
    if (!maps)
        return TLOG_LOAD(last_answer);
    uint64_t began = tlog_clock_monotonic();
    unsigned pages = 0;
    bool found = false;
    char line[512];
    while (fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t start = strtoull(line, &rest, 16);
        if (*rest == '-' && rest != line) {
            if (start > address)
                break;
            found = address < strtoull(rest + 1, &rest, 16);
            pages |= found && strncmp(rest, " ---", 4) == 0 ? TLOG_PAGES_OF_A_DEVICE : 0;
        } else if (found && strncmp(line, "AnonHugePages:", 14) == 0) {
            pages |= strtoull(line + 14, NULL, 10) > 0 ? TLOG_PAGES_HUGE : 0;
        } else if (found && strncmp(line, "KernelPageSize:", 15) == 0) {
            pages |= strtoull(line + 15, NULL, 10) >= 1024 ? TLOG_PAGES_HUGE : 0;
        }
    }
    fclose(maps);
    TLOG_STORE(last_answer, pages);
    TLOG_STORE(spent, TLOG_LOAD(spent) + tlog_clock_monotonic() - began);
    return pages;
}

/* PAGEMAP_SCAN of Linux 6.7, which older headers lack. */
struct page_scan {
    uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
    uint64_t inverted, required, any_of, returned;
};
#define PAGE_SCAN _IOWR('f', 16, struct page_scan)
#define PAGE_SCAN_HUGE (1U << 6)

static bool is_huge(int pagemap, uintptr_t page, uintptr_t page_size)
{
    uint64_t region[3];
    struct page_scan scan = {.size = sizeof scan,
                             .start = page,
                             .end = page + page_size,
                             .regions = (uintptr_t)region,
                             .region_count = 1,
                             .required = PAGE_SCAN_HUGE,
                             .returned = PAGE_SCAN_HUGE};
    int found = ioctl(pagemap, PAGE_SCAN, &scan);
    return found >= 0 ? found > 0 : pages_of_mapping("/proc/self/smaps", page) & TLOG_PAGES_HUGE;
}

static unsigned look_at(uintptr_t address)
{
    enum { EXCLUSIVE = 56, SHARED = 61, SWAPPED = 62, PRESENT = 63 };
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t entry;
    unsigned pages = 0;
    if (pagemap >= 0 && pread(pagemap, &entry, sizeof entry,
                              (off_t)(address / page_size * sizeof entry)) == sizeof entry) {
        /* A page that was only ever read is the zero page, which is no process's own. */
        if (!((entry >> EXCLUSIVE | entry >> SHARED | entry >> SWAPPED) & 1))
            pages |= TLOG_PAGES_UNWRITTEN;
        if (!(entry >> PRESENT))
            pages |= pages_of_mapping("/proc/self/maps", address) & TLOG_PAGES_OF_A_DEVICE;
        else if (is_huge(pagemap, address - address % page_size, page_size))
            pages |= TLOG_PAGES_HUGE;
    }
    if (pagemap >= 0)
        close(pagemap);
    tlog_syscall_guard_end(&guard);
    return pages;
}

void tlog_pages_check(uintptr_t start, uint64_t bytes, bool is_send)
{
    struct tlog_size_class *class = tlog_size_class(bytes, is_send);
    uint64_t buffers_seen = TLOG_LOAD(class->buffers_seen);
    if (buffers_seen == 0)
        TLOG_STORE(class->last_start, start);
    /* Check the 1st, 4th, 16th, ... buffer of this size; or none, without reference runs. */
    TLOG_STORE(class->next_check, tlog_run.settings.reference ? 4 * buffers_seen + 3 : UINT64_MAX);
    tlog_pages_pass(start, bytes, is_send);
    unsigned pages = (TLOG_LOAD(class->pages) & ~(unsigned)TLOG_PAGES_UNWRITTEN);
    if (tlog_run.settings.reference)
        pages |= look_at(start + bytes / 2);
    TLOG_STORE(class->pages, is_send ? pages : pages & ~(unsigned)TLOG_PAGES_UNWRITTEN);
}

void tlog_pages_note_again(uint64_t bytes, bool is_send)
{
    struct tlog_size_class *class = tlog_size_class(bytes, is_send);
    uintptr_t start = TLOG_LOAD(class->last_start);
    if (TLOG_LOAD(class->buffers_seen) > 0 && !tlog_pages_pass(start, bytes, is_send))
        tlog_pages_check(start, bytes, is_send);
}

unsigned tlog_pages_of(uint64_t bytes, bool is_send)
{
    const struct tlog_size_class *class = tlog_size_class(bytes, is_send);
    return TLOG_LOAD(class->pages) |
           (TLOG_LOAD(class->has_several) ? TLOG_PAGES_SEVERAL_BUFFERS : 0);
}

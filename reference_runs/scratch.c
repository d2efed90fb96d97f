#include "reference_runs/scratch.h"

#include "libtrace/record/host.h"
#include "reference_runs/pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((uint64_t)2 << 20)
#define SMALL_PAGE ((uint64_t)4096)

/* UINT64_MAX if the file holds no number, as when it says "max". */
static uint64_t number_in(const char *mount, const char *group, const char *name)
{
    char path[1200];
    char text[32];
    snprintf(path, sizeof path, "%s%.1024s/%s", mount, group, name);
    if (!tlog_read_text(path, text, sizeof text) || text[0] < '0' || text[0] > '9')
        return UINT64_MAX;
    return strtoull(text, NULL, 10);
}

/* A group's usage includes its page cache, of which the kernel frees this much when asked. */
static uint64_t inactive_cache_in(const char *mount, const char *group, const char *field)
{
    char path[1200];
    char text[4096];
    snprintf(path, sizeof path, "%s%.1024s/memory.stat", mount, group);
    const char *line = tlog_read_text(path, text, sizeof text) ? strstr(text, field) : NULL;
    return line ? strtoull(line + strlen(field), NULL, 10) : 0;
}

/* A batch system's limit may lie on any ancestor of the process's group. */
static uint64_t room_in_group(const char *controller, const char *mount, const char *limit_name,
                              const char *usage_name, const char *cache_field)
{
    char text[4096];
    char *group =
        tlog_read_text("/proc/self/cgroup", text, sizeof text) ? strstr(text, controller) : NULL;
    uint64_t room = UINT64_MAX;
    if (!group)
        return room;
    group += strlen(controller);
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        uint64_t limit = number_in(mount, group, limit_name);
        uint64_t usage = limit == UINT64_MAX ? limit : number_in(mount, group, usage_name);
        if (usage != UINT64_MAX) {
            uint64_t cache = inactive_cache_in(mount, group, cache_field);
            usage -= cache < usage ? cache : usage;
            uint64_t left = limit > usage ? limit - usage : 0;
            room = left < room ? left : room;
        }
    }
    return room;
}

uint64_t tlog_free_memory(void)
{
    static const char field[] = "MemAvailable:";
    char text[512];
    const char *line =
        tlog_read_text("/proc/meminfo", text, sizeof text) ? strstr(text, field) : NULL;
    uint64_t rooms[] = {
        line ? strtoull(line + strlen(field), NULL, 10) * 1024 : 0,
        room_in_group("0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\ninactive_file "),
        room_in_group(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                      "memory.usage_in_bytes", "\ntotal_inactive_file "),
    };
    uint64_t least = rooms[0] < rooms[1] ? rooms[0] : rooms[1];
    return least < rooms[2] ? least : rooms[2];
}

static uint64_t page_of(const struct tlog_scratch *scratch)
{
    return scratch->pages & TLOG_PAGES_HUGE ? HUGE_PAGE : SMALL_PAGE;
}

uint64_t tlog_scratch_footprint(const struct tlog_scratch *scratch)
{
    return (scratch->size / page_of(scratch) + 1) * page_of(scratch);
}

bool tlog_scratch_map(struct tlog_scratch *scratch)
{
    uint64_t page = page_of(scratch);
    size_t mapped = tlog_scratch_footprint(scratch) + page;
    char *mapping = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    scratch->mapping = mapping;
    scratch->mapped = mapped;
    scratch->start = mapping + -(uintptr_t)mapping % page;
    madvise(mapping, mapped, page == HUGE_PAGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    /* Zeros, since a reduction of other values could overflow, underflow or trap. */
    if (!(scratch->pages & TLOG_PAGES_UNWRITTEN))
        memset(scratch->start, 0, scratch->size);
    return true;
}

void tlog_scratch_unmap(struct tlog_scratch *scratch)
{
    if (scratch->mapping)
        munmap(scratch->mapping, scratch->mapped);
    scratch->mapping = NULL;
}

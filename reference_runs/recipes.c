#include "reference_runs/recipes.h"

#include "libtrace/format/signature.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define WORDS ((size_t)1 << 20) /* only those in use take memory */
#define SLOTS 8192

/* A recipe is preceded by its length, and its number is the index of its first word. */
static struct table {
    uint32_t slots[SLOTS];
    int64_t words[WORDS];
} * table;
static size_t words_used;
static size_t slots_used;
static bool full;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t find_or_add(const int64_t *words, size_t count, uint64_t hash)
{
    if (!table) {
        int saved_errno = errno;
        void *memory = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        errno = saved_errno;
        if (memory == MAP_FAILED)
            return TLOG_LAYOUT_LOST;
        table = memory;
    }
    size_t slot = hash % SLOTS;
    for (; table->slots[slot]; slot = (slot + 1) % SLOTS) {
        const int64_t *known = &table->words[table->slots[slot]];
        if (known[-1] == (int64_t)count && memcmp(known, words, count * sizeof *words) == 0)
            return table->slots[slot];
    }
    /* Counts that change with every call must leave room for the datatypes. */
    if (words[0] == TLOG_RECIPE_COLLECTIVE &&
        (slots_used >= SLOTS / 4 || words_used + count > WORDS / 2))
        return TLOG_LAYOUT_LOST;
    if (slots_used == SLOTS / 2 || count >= WORDS - words_used) {
        __atomic_store_n(&full, true, __ATOMIC_RELAXED);
        return TLOG_LAYOUT_LOST;
    }
    table->words[words_used++] = (int64_t)count;
    memcpy(&table->words[words_used], words, count * sizeof *words);
    table->slots[slot] = (uint32_t)words_used;
    words_used += count;
    slots_used++;
    return table->slots[slot];
}

uint32_t tlog_recipe_add(const int64_t *words, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        hash = (hash << 7 | hash >> 57) * 5 + (uint64_t)words[i];
    pthread_mutex_lock(&lock);
    uint32_t layout = find_or_add(words, count, tlog_mix(0, hash));
    pthread_mutex_unlock(&lock);
    return layout;
}

const int64_t *tlog_recipe(uint32_t layout)
{
    return layout > 0 && layout < WORDS ? &table->words[layout] : NULL;
}

bool tlog_recipes_are_full(void)
{
    return __atomic_load_n(&full, __ATOMIC_RELAXED);
}

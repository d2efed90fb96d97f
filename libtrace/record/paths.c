/* The first call from a path is unwound, and the words of the stack that the unwinder needed are
 * kept. A later call compares those, in the same order, and so reads nothing that an unwinder would
 * not. Where a word differs, its value leads to another node, which holds the rest of the words. */
#include "libtrace/record/paths.h"

#include "libtrace/record/hash.h"
#include "libtrace/record/path_check.h"
#include "libtrace/record/shapes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_BITS = 13, NODE_BYTES = 4 << 20 };

struct key {
    uint64_t place; /* the anchor and the function, or the parent's word that differed */
    uint64_t value; /* what stood there */
};

struct tlog_path {
    struct key key;
    struct tlog_path *next; /* in its bucket */
    /* The last word, which never matches; NULL if the words leave doubts, and the slot is unused.
     */
    const struct tlog_stack_word *end;
    struct tlog_call_slot slot;
    struct tlog_stack_summary stack;
    uint16_t earlier_words; /* in its ancestors */
    struct tlog_stack_word words[];
};

/* When it is full, it starts again from nothing. Only the pages in use take memory. */
struct tlog_path_store {
    size_t used_bytes;
    uint32_t used_slots;
    struct tlog_path *buckets[1 << BUCKET_BITS];
    struct tlog_stack stack;
    _Alignas(16) char nodes[NODE_BYTES];
};

static const uint64_t zero;
static const struct tlog_stack_word last_word = {&zero, 1};

void tlog_paths_open(struct tlog_paths *paths)
{
    static struct tlog_path *none[1 << BUCKET_BITS];
    paths->buckets = none;
}

void tlog_paths_close(struct tlog_paths *paths)
{
    free(paths->store);
}

void tlog_paths_forget(struct tlog_paths *paths)
{
    if (paths->store && paths->store->used_bytes > 0)
        memset(paths->store->buckets, 0, sizeof paths->store->buckets);
}

TLOG_INLINE size_t bucket_of(struct key key)
{
    return (key.place + (key.value << 16)) * TLOG_HASH_MULTIPLIER >> (64 - BUCKET_BITS);
}

TLOG_INLINE struct tlog_path *look_up(const struct tlog_paths *paths, struct key key)
{
    struct tlog_path *path = paths->buckets[bucket_of(key)];
    while (TLOG_LIKELY(path) && (TLOG_UNLIKELY(path->key.place != key.place) ||
                                 TLOG_UNLIKELY(path->key.value != key.value)))
        path = path->next;
    return path;
}

TLOG_INLINE struct key root_key(tlog_anchor *anchor, uint16_t function)
{
    return (struct key){(uintptr_t)anchor | (uint64_t)function << 48, *anchor};
}

TLOG_INLINE const struct tlog_stack_word *first_difference(const struct tlog_path *path)
{
    for (const struct tlog_stack_word *word = path->words;; word += 4) {
#pragma GCC unroll 4
        for (int index = 0; index < 4; index++)
            if (TLOG_UNLIKELY(*word[index].address != word[index].value))
                return &word[index];
    }
}

/* `earlier_words` of the stack are known to match; all of them, if it is SIZE_MAX. */
static struct tlog_path *add_path(struct tlog_thread *thread, tlog_anchor *anchor,
                                  uint16_t function, struct key key, size_t earlier_words)
{
    struct tlog_path_store *store = thread->paths.store;
    struct tlog_stack *stack = &store->stack;
    tlog_stack_unwind(thread, stack, anchor);
    struct tlog_path *path = (struct tlog_path *)&store->nodes[store->used_bytes];
    size_t count = stack->word_count > earlier_words ? stack->word_count - earlier_words : 0;
    memcpy(path->words, &stack->words[stack->word_count - count], count * sizeof *path->words);
    path->words[count] = last_word;
    store->used_bytes += sizeof *path + (count + 1) * sizeof *path->words;

    path->key = key;
    path->stack = stack->summary;
    path->earlier_words = (uint16_t)earlier_words;
    path->end = NULL;
    if (!stack->summary.doubts || earlier_words == SIZE_MAX) {
        path->end = &path->words[count];
        tlog_slot_define(thread, &path->slot,
                         (uint16_t)(TLOG_FIRST_PATH_SLOT + store->used_slots++), function,
                         tlog_stack_define(thread, stack));
    }
    path->next = store->buckets[bucket_of(key)];
    store->buckets[bucket_of(key)] = path;
    tlog_leave_fast_path(thread);
    return path;
}

/* For the two nodes that one call may add. */
static bool make_room(struct tlog_paths *paths)
{
    if (!paths->store)
        paths->store = calloc(1, sizeof *paths->store);
    struct tlog_path_store *store = paths->store;
    if (!store)
        return false;
    paths->buckets = store->buckets;
    const size_t largest = sizeof(struct tlog_path) + sizeof store->stack.words + sizeof last_word;
    if (store->used_bytes + 2 * largest > NODE_BYTES ||
        TLOG_FIRST_PATH_SLOT + store->used_slots == TLOG_SHAPE_SLOTS) {
        tlog_paths_forget(paths);
        store->used_bytes = store->used_slots = 0;
    }
    return true;
}

/* The same search as below, which also adds what is missing and settles doubts. */
__attribute__((noinline)) static struct tlog_call_slot *
find_or_add(struct tlog_thread *thread, tlog_anchor *anchor, uint16_t function)
{
    int saved_errno = errno;
    struct tlog_call_slot *slot = NULL;
    if (!make_room(&thread->paths))
        slot = tlog_function_slot(thread, function);
    struct key key = root_key(anchor, function);
    for (size_t earlier_words = 0; !slot;) {
        struct tlog_path *path = look_up(&thread->paths, key);
        bool is_new = !path;
        if (is_new)
            path = add_path(thread, anchor, function, key, earlier_words);
        const struct tlog_stack_word *word = path->words;
        while (word->address != &zero && (is_new || *word->address == word->value))
            word++;
        key.place = (uintptr_t)word;
        if (word == path->end) {
            slot = &path->slot;
        } else if (word->address != &zero) {
            key.value = *word->address;
            earlier_words = path->earlier_words + (size_t)(word - path->words) + 1;
        } else {
            if (path->stack.doubts & TLOG_DOUBT_CHECK)
                tlog_path_check(thread, anchor, &path->stack);
            key.value =
                tlog_stack_settle(thread, &thread->paths.store->stack, anchor, &path->stack);
            earlier_words = SIZE_MAX;
        }
    }
    errno = saved_errno;
    return slot;
}

struct tlog_call_slot *tlog_path_slot(struct tlog_thread *thread, tlog_anchor *anchor,
                                      uint16_t function)
{
    for (struct key key = root_key(anchor, function);;) {
        struct tlog_path *path = look_up(&thread->paths, key);
        if (TLOG_UNLIKELY(!path))
            break;
        const struct tlog_stack_word *word = first_difference(path);
        if (TLOG_LIKELY(word == path->end))
            return &path->slot;
        if (TLOG_UNLIKELY(word->address == &zero))
            break;
        key = (struct key){(uintptr_t)word, *word->address};
    }
    return find_or_add(thread, anchor, function);
}

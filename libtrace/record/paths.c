#include "libtrace/record/paths.h"

#include "libtrace/record/path_check.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { NODE_BYTES = 4 << 20 };

/* The tree of known paths. When it is full, it is cleared. Only the pages in use take memory. */
struct tlog_path_store {
    size_t used_bytes;
    uint32_t used_slots;
    struct tlog_path_bucket buckets[1 << TLOG_PATH_BUCKET_BITS];
    struct tlog_stack stack;
    _Alignas(16) char nodes[NODE_BYTES];
};

static const uint64_t zero;
static const struct tlog_stack_word always_equal = {&zero, 0}, never_equal = {&zero, 1};

void tlog_paths_open(struct tlog_paths *paths)
{
    static struct tlog_path_bucket none[1 << TLOG_PATH_BUCKET_BITS];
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

/* `earlier_words` of the stack are known to match; all of them, if it is SIZE_MAX. */
static struct tlog_path *add_path(struct tlog_thread *thread, tlog_return_word *return_word,
                                  uint16_t function, struct tlog_path_key key, size_t earlier_words)
{
    struct tlog_path_store *store = thread->paths.store;
    struct tlog_stack *stack = &store->stack;
    tlog_stack_unwind(thread, stack, return_word);
    struct tlog_path *path = (struct tlog_path *)&store->nodes[store->used_bytes];
    size_t count = earlier_words == SIZE_MAX ? 0 : stack->word_count;
    memcpy(path->words, stack->words, count * sizeof *path->words);
    bool has_slot = !stack->summary.ambiguities || earlier_words == SIZE_MAX;
    if (!has_slot)
        path->words[count++] = never_equal;
    while (count == 0 || count % TLOG_WORDS_AT_ONCE != 0)
        path->words[count++] = always_equal;
    store->used_bytes += sizeof *path + count * sizeof *path->words;

    path->key = key;
    path->stack = stack->summary;
    path->root_key = tlog_root_key(return_word, function);
    size_t rest = earlier_words < count ? earlier_words : count - 1;
    path->rest = &path->words[rest - rest % TLOG_WORDS_AT_ONCE];
    path->end = NULL;
    path->slot.is_ambiguous = earlier_words == SIZE_MAX;
    if (has_slot) {
        path->end = &path->words[count];
        tlog_slot_define(thread, &path->slot,
                         (uint16_t)(TLOG_FIRST_PATH_SLOT + store->used_slots++), function,
                         tlog_stack_define(thread, stack));
    }
    struct tlog_path_bucket *bucket = tlog_path_bucket_of(&thread->paths, key);
    path->next = bucket->first;
    bucket->first = path;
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
    const size_t largest = sizeof(struct tlog_path) + sizeof store->stack.words +
                           TLOG_WORDS_AT_ONCE * sizeof always_equal;
    if (store->used_bytes + 2 * largest > NODE_BYTES ||
        TLOG_FIRST_PATH_SLOT + store->used_slots == TLOG_SHAPE_SLOTS) {
        tlog_paths_forget(paths);
        store->used_bytes = store->used_slots = 0;
    }
    return true;
}

/* The search of tlog_known_path, which also adds missing paths and resolves ambiguous ones. */
struct tlog_call_slot *tlog_path_slot(struct tlog_thread *thread, tlog_return_word *return_word,
                                      uint16_t function)
{
    int saved_errno = errno;
    struct tlog_call_slot *slot = NULL;
    if (!make_room(&thread->paths))
        slot = tlog_function_slot(thread, function);
    struct tlog_path_key key = tlog_root_key(return_word, function);
    for (size_t earlier_words = 0; !slot;) {
        struct tlog_path *path = tlog_path_find(&thread->paths, key);
        if (!path)
            path = add_path(thread, return_word, function, key, earlier_words);
        const struct tlog_stack_word *word = tlog_first_difference(path, path->rest);
        key.place = (uintptr_t)word;
        if (!word) {
            slot = &path->slot;
        } else if (word->address != &zero) {
            key.value = *word->address;
            earlier_words = (size_t)(word - path->words) + 1;
        } else {
            if (path->stack.ambiguities & TLOG_AMBIGUITY_CHECK)
                tlog_path_check(thread, return_word, &path->stack);
            /* Never 0, so that tlog_known_path, which finds 0 in the last word, cannot match
             * it. */
            key.value = tlog_stack_disambiguate(thread, &thread->paths.store->stack, return_word,
                                                &path->stack) *
                            2 +
                        1;
            earlier_words = SIZE_MAX;
        }
    }
    errno = saved_errno;
    return slot;
}

/* Finds the slot for a call from its call path, nearly always without unwinding.
 *
 * The first call from a path is unwound, and the words of the stack that the unwinder needed are
 * kept. A later call compares those, in the same order, and so reads nothing that an unwinder would
 * not. Where a word differs, its value leads to another node, and the comparison goes on there.
 *
 * A call often comes from start-up code first, and then from the main loop for ever. So the path
 * that was found last is tried before that tree. */
#ifndef TLOG_RECORD_PATHS_H
#define TLOG_RECORD_PATHS_H

#include "libtrace/record/shapes.h"

enum { TLOG_PATH_BUCKET_BITS = 13 };
/* Words are compared in groups of this many, padded with words that always match. */
enum { TLOG_WORDS_AT_ONCE = 4 };

struct tlog_path_key {
    uint64_t place; /* the return word and the function, or the parent's word that differed */
    uint64_t value; /* what stood there */
};

struct tlog_path {
    struct tlog_call_slot slot; /* unused if the path is ambiguous */
    struct tlog_path_key root_key;
    /* NULL if it is ambiguous: then the last word never matches. */
    const struct tlog_stack_word *end;
    const struct tlog_stack_word *rest; /* its ancestors have compared the groups before */
    struct tlog_path_key key;
    struct tlog_path *next; /* in its bucket */
    struct tlog_stack_summary stack;
    struct tlog_stack_word words[];
};

struct tlog_path_bucket {
    struct tlog_path *latest; /* that a root key of this bucket has led to on the fast path */
    struct tlog_path *first;
};

void tlog_paths_open(struct tlog_paths *paths);
void tlog_paths_close(struct tlog_paths *paths);
/* The slot of an open call stays valid. */
void tlog_paths_forget(struct tlog_paths *paths);

TLOG_INLINE struct tlog_path_bucket *tlog_path_bucket_of(const struct tlog_paths *paths,
                                                         struct tlog_path_key key)
{
    return &paths->buckets[tlog_hash_index(key.place + 4 * key.value, TLOG_PATH_BUCKET_BITS)];
}

TLOG_INLINE bool tlog_path_keys_equal(struct tlog_path_key one, struct tlog_path_key other)
{
    return TLOG_LIKELY(one.place == other.place) && TLOG_LIKELY(one.value == other.value);
}

TLOG_INLINE struct tlog_path *tlog_path_find(const struct tlog_paths *paths,
                                             struct tlog_path_key key)
{
    struct tlog_path *path = tlog_path_bucket_of(paths, key)->first;
    while (TLOG_LIKELY(path) && !tlog_path_keys_equal(path->key, key))
        path = path->next;
    return path;
}

TLOG_INLINE struct tlog_path_key tlog_root_key(tlog_return_word *return_word, uint16_t function)
{
    return (struct tlog_path_key){(uintptr_t)return_word + ((uint64_t)function << 48),
                                  *return_word};
}

/* From that group of the path's words on. NULL if the stack is on the path. */
TLOG_INLINE const struct tlog_stack_word *tlog_first_difference(const struct tlog_path *path,
                                                                const struct tlog_stack_word *word)
{
    do {
#pragma GCC unroll 4
        for (int index = 0; index < TLOG_WORDS_AT_ONCE; index++)
            if (TLOG_UNLIKELY(*word[index].address != word[index].value))
                return &word[index];
        word += TLOG_WORDS_AT_ONCE;
    } while (word != path->end);
    return NULL;
}

TLOG_INLINE bool tlog_is_on_path(const struct tlog_path *path, struct tlog_path_key root_key)
{
    return TLOG_LIKELY(path) && tlog_path_keys_equal(path->root_key, root_key) &&
           TLOG_LIKELY(!tlog_first_difference(path, path->words));
}

/* NULL unless the path is known, and the words of the stack alone identify it. */
TLOG_INLINE struct tlog_path *tlog_known_path(const struct tlog_paths *paths,
                                              struct tlog_path_key root_key)
{
    for (struct tlog_path_key key = root_key;;) {
        struct tlog_path *path = tlog_path_find(paths, key);
        if (TLOG_UNLIKELY(!path))
            return NULL;
        const struct tlog_stack_word *word = tlog_first_difference(path, path->rest);
        if (!word)
            return tlog_path_bucket_of(paths, root_key)->latest = path;
        key = (struct tlog_path_key){(uintptr_t)word, *word->address};
    }
}

/* Only between calls. The slot is valid until this is asked again. */
struct tlog_call_slot *tlog_path_slot(struct tlog_thread *thread, tlog_return_word *return_word,
                                      uint16_t function);

#endif

/* Finds the slot for a call from its call path, nearly always without unwinding.
 *
 * The first call from a path is unwound, and the words of the stack that the unwinder needed are
 * kept. A later call compares those, in the same order, and so reads nothing that an unwinder would
 * not. Where a word differs, its value leads to another node, which holds the rest of the words. */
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
    struct tlog_path_key key;
    struct tlog_path *next; /* in its bucket */
    /* NULL if it is ambiguous: then the last word never matches. */
    const struct tlog_stack_word *end;
    struct tlog_stack_summary stack;
    uint16_t earlier_words; /* in its ancestors */
    struct tlog_stack_word words[];
};

void tlog_paths_open(struct tlog_paths *paths);
void tlog_paths_close(struct tlog_paths *paths);
/* The slot of an open call stays valid. */
void tlog_paths_forget(struct tlog_paths *paths);

TLOG_INLINE size_t tlog_path_bucket(struct tlog_path_key key)
{
    return tlog_hash_index(key.place + 4 * key.value, TLOG_PATH_BUCKET_BITS);
}

TLOG_INLINE struct tlog_path *tlog_path_bucket_of(const struct tlog_paths *paths,
                                                  struct tlog_path_key key)
{
    return paths->buckets[tlog_path_bucket(key)];
}

/* `path` is the first in the key's bucket. */
TLOG_INLINE struct tlog_path *tlog_path_find(struct tlog_path *path, struct tlog_path_key key)
{
    while (TLOG_LIKELY(path) && (TLOG_UNLIKELY(path->key.place != key.place) ||
                                 TLOG_UNLIKELY(path->key.value != key.value)))
        path = path->next;
    return path;
}

TLOG_INLINE struct tlog_path_key tlog_root_key(tlog_return_word *return_word, uint16_t function)
{
    return (struct tlog_path_key){(uintptr_t)return_word + ((uint64_t)function << 48),
                                  *return_word};
}

/* NULL if the stack is on that path. */
TLOG_INLINE const struct tlog_stack_word *tlog_first_difference(const struct tlog_path *path)
{
    const struct tlog_stack_word *word = path->words;
    do {
#pragma GCC unroll 4
        for (int index = 0; index < TLOG_WORDS_AT_ONCE; index++)
            if (TLOG_UNLIKELY(*word[index].address != word[index].value))
                return &word[index];
        word += TLOG_WORDS_AT_ONCE;
    } while (word != path->end);
    return NULL;
}

/* NULL unless the path is known, and the words of the stack alone identify it. */
TLOG_INLINE struct tlog_call_slot *tlog_known_path_slot(const struct tlog_paths *paths,
                                                        struct tlog_path *bucket,
                                                        struct tlog_path_key key)
{
    for (;;) {
        struct tlog_path *path = tlog_path_find(bucket, key);
        if (TLOG_UNLIKELY(!path))
            return NULL;
        const struct tlog_stack_word *word = tlog_first_difference(path);
        if (TLOG_LIKELY(!word))
            return &path->slot;
        key = (struct tlog_path_key){(uintptr_t)word, *word->address};
        bucket = tlog_path_bucket_of(paths, key);
    }
}

/* Only between calls. The slot is valid until this is asked again. */
struct tlog_call_slot *tlog_path_slot(struct tlog_thread *thread, tlog_return_word *return_word,
                                      uint16_t function);

#endif

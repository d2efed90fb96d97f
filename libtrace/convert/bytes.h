/* Growing buffers, and reading them back. After a failed allocation `failed` stays set, so callers
 * check once at the end. */
#ifndef TLOG_CONVERT_BYTES_H
#define TLOG_CONVERT_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    unsigned char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Returns the new, unwritten bytes at the end, or NULL. */
void *bytes_extend(struct bytes *bytes, size_t size);
void bytes_add(struct bytes *bytes, const void *data, size_t size);
void bytes_add_u32(struct bytes *bytes, uint32_t value);
/* Adds the text with its NUL. */
void bytes_add_text(struct bytes *bytes, const char *text);
void bytes_free(struct bytes *bytes);

struct cursor {
    const unsigned char *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const struct bytes *bytes)
{
    return (struct cursor){bytes->data, bytes->size, false};
}

/* Past the end these fail, and give NULL, zeros or an empty text. */
const void *cursor_skip(struct cursor *cursor, size_t size);
bool cursor_read(struct cursor *cursor, void *to, size_t size);
uint32_t cursor_u32(struct cursor *cursor);
const char *cursor_text(struct cursor *cursor);

#endif

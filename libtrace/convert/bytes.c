#include "libtrace/convert/bytes.h"

#include <stdlib.h>
#include <string.h>

void *bytes_extend(struct bytes *bytes, size_t size)
{
    if (!bytes->data || size > bytes->capacity - bytes->size) {
        size_t capacity = 2 * bytes->capacity + size + 64;
        unsigned char *data = realloc(bytes->data, capacity);
        if (!data) {
            bytes->failed = true;
            return NULL;
        }
        bytes->data = data;
        bytes->capacity = capacity;
    }
    bytes->size += size;
    return bytes->data + bytes->size - size;
}

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
    void *to = bytes_extend(bytes, size);
    if (to && size)
        memcpy(to, data, size);
}

void bytes_add_u32(struct bytes *bytes, uint32_t value)
{
    bytes_add(bytes, &value, sizeof value);
}

void bytes_add_text(struct bytes *bytes, const char *text)
{
    bytes_add(bytes, text, strlen(text) + 1);
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

const void *cursor_skip(struct cursor *cursor, size_t size)
{
    if (cursor->failed || !cursor->at || size > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    cursor->at += size;
    cursor->left -= size;
    return cursor->at - size;
}

bool cursor_read(struct cursor *cursor, void *to, size_t size)
{
    const void *from = cursor_skip(cursor, size);
    if (from)
        memcpy(to, from, size);
    else
        memset(to, 0, size);
    return from != NULL;
}

uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value;
    cursor_read(cursor, &value, sizeof value);
    return value;
}

const char *cursor_text(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *text = cursor_skip(cursor, length + 1);
    return text ? text : "";
}

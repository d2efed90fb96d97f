/* A recipe is a list of numbers from which a datatype, or a collective's arguments, can be built
 * again. They lie in one table of bounded size. */
#ifndef TLOG_REFERENCE_RECIPES_H
#define TLOG_REFERENCE_RECIPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A layout is 0 where only the bytes count, or a recipe's number, or one of these. */
#define TLOG_LAYOUT_LOST UINT32_C(0x7fffffff)
/* A small collective on a predefined type: the type's number, and the count of one block. */
#define TLOG_PLAIN_LAYOUT(number, count) (UINT32_C(1) << 31 | (number) << 20 | (uint32_t)(count))
#define TLOG_PLAIN_NUMBER(layout) ((layout) >> 20 & 0xff)
#define TLOG_PLAIN_COUNT(layout) ((layout)&0xfffff)

/* A recipe's first word. A pair has two layouts. A collective has the numbers of the blocks that it
 * sends and receives, then those blocks. */
enum tlog_recipe_kind { TLOG_RECIPE_TYPE, TLOG_RECIPE_PAIR, TLOG_RECIPE_COLLECTIVE };

struct tlog_block {
    int64_t count;
    int64_t type; /* see tlog_name_type */
    int64_t peer;
};

#define TLOG_LONGEST_RECIPE ((size_t)1 << 19) /* words */

/* Equal words give an equal layout; TLOG_LAYOUT_LOST once the table is full. */
uint32_t tlog_recipe_add(const int64_t *words, size_t count);
/* NULL unless the layout is a recipe. */
const int64_t *tlog_recipe(uint32_t layout);
bool tlog_recipes_are_full(void);

#endif

/* Built twice, with different names for its function. */
#include "work.h"

WORKER(NAME)

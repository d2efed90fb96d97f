/* The name under which classic programs include tlog.h. */
#include "tlog.h"

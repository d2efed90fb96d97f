/* What the compiler needs to know to keep the path of a repeated call short. */
#ifndef TLOG_FORMAT_HINTS_H
#define TLOG_FORMAT_HINTS_H

#define TLOG_INLINE static inline __attribute__((always_inline))
#define TLOG_COLD __attribute__((cold, noinline))
#define TLOG_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TLOG_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* GCC would compute the address anew for each use. */
#define TLOG_KEEP_IN_REGISTER(pointer) __asm__("" : "+r"(pointer))
/* On a declaration, this spares the load from the global offset table. */
#define TLOG_HIDDEN __attribute__((visibility("hidden")))

#endif

#include "libtrace/record/peek.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Tests an address with an invalid sigprocmask: the kernel reads the signal set before it refuses
 * the command, so EFAULT tells, and nothing changes. Unlike process_vm_readv, no container forbids
 * this. */
static bool is_readable(uint64_t page)
{
    enum { NO_COMMAND = -1, KERNEL_SET_SIZE = 8 };
    int saved_errno = errno;
    bool readable =
        syscall(SYS_rt_sigprocmask, NO_COMMAND, page, NULL, KERNEL_SET_SIZE) < 0 && errno == EINVAL;
    errno = saved_errno;
    return readable;
}

__attribute__((no_sanitize("address", "thread"))) bool
tlog_peek(struct tlog_peek *peek, uint64_t address, void *to, size_t size)
{
    if (address < TLOG_PAGE_SIZE || address + size < address)
        return false;
    for (uint64_t page = address / TLOG_PAGE_SIZE; page * TLOG_PAGE_SIZE < address + size; page++) {
        uint64_t *known = &peek->pages[page % TLOG_PEEK_PAGES];
        if (*known != page && !is_readable(page * TLOG_PAGE_SIZE))
            return false;
        *known = page;
    }
    /* Volatile, or this would become the memcpy that a sanitizer in the program replaces. */
    size_t done = 0;
    for (; address % sizeof(uint64_t) == 0 && done + sizeof(uint64_t) <= size;
         done += sizeof(uint64_t)) {
        uint64_t word = *(const volatile uint64_t *)(address + done);
        __builtin_memcpy((char *)to + done, &word, sizeof word);
    }
    for (; done < size; done++)
        ((char *)to)[done] = *(const volatile char *)(address + done);
    return true;
}

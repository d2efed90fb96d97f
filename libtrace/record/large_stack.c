#include "libtrace/record/large_stack.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ENOUGH = 1 << 20, STACK_SIZE = 8 << 20, GUARD_SIZE = 64 << 10 };

/* This is stored above the new stack, as the contexts are too large for a small one. */
struct call {
    ucontext_t caller;
    ucontext_t callee;
    void (*function)(void *);
    void *argument;
};

/* False on a coroutine's stack, whose size is unknown. */
static bool has_enough_stack(void)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left >= ENOUGH && left <= size;
}

/* makecontext passes only ints. */
static void enter(unsigned high, unsigned low)
{
    const struct call *call = (const struct call *)(uintptr_t)((uint64_t)high << 32 | low);
    call->function(call->argument);
}

void tlog_on_large_stack(void (*function)(void *), void *argument)
{
    const size_t size = GUARD_SIZE + STACK_SIZE + sizeof(struct call);
    /* AddressSanitizer warns of each switch of stacks, so we switch only if we must. */
    char *memory = has_enough_stack() ? MAP_FAILED
                                      : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) {
        function(argument);
        return;
    }
    mprotect(memory, GUARD_SIZE, PROT_NONE);
    struct call *call = (struct call *)(memory + GUARD_SIZE + STACK_SIZE);
    call->function = function;
    call->argument = argument;
    getcontext(&call->callee);
    call->callee.uc_stack = (stack_t){.ss_sp = memory + GUARD_SIZE, .ss_size = STACK_SIZE};
    call->callee.uc_link = &call->caller;
    makecontext(&call->callee, (void (*)(void))enter, 2, (unsigned)((uintptr_t)call >> 32),
                (unsigned)(uintptr_t)call);
    swapcontext(&call->caller, &call->callee);
    munmap(memory, size);
}

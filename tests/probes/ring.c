/* The ring of examples/offload refuses when full, and keeps every producer's reads in order. */
#include "../../examples/ring.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>

enum { CAPACITY = 3, PRODUCERS = 4, READS = 500 };

static struct slot slots[CAPACITY];
static struct ring ring;

static void *produce(void *expected)
{
    for (size_t offset = 0; offset < READS; offset++)
        while (!ring_try_push(&ring, &(struct read){.offset = offset, .context = expected}))
            sched_yield();
    return NULL;
}

int main(void)
{
    struct read read = {0};
    ring_init(&ring, slots, CAPACITY);
    int pushed = 0, popped = 0;
    while (pushed <= CAPACITY && ring_try_push(&ring, &read))
        pushed++;
    while (popped <= CAPACITY && ring_try_pop(&ring, &read))
        popped++;
    assert(pushed == CAPACITY && popped == CAPACITY);

    pthread_t producers[PRODUCERS];
    size_t expected[PRODUCERS] = {0};
    for (int i = 0; i < PRODUCERS; i++)
        pthread_create(&producers[i], NULL, produce, &expected[i]);
    for (int i = 0; i < PRODUCERS * READS; i++) {
        while (!ring_try_pop(&ring, &read))
            sched_yield();
        const size_t offset = (*(size_t *)read.context)++;
        assert(read.offset == offset);
    }
    for (int i = 0; i < PRODUCERS; i++)
        pthread_join(producers[i], NULL);
    return ring_try_pop(&ring, &read);
}

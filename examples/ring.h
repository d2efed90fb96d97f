/* A bounded queue of reads, for many producers and one consumer. No call blocks.
 *
 * A slot's turn says who may use it next: the producer with ticket t finds t there, and leaves
 * t + 1 for the consumer, who leaves t + capacity for the producer of the next lap. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

struct read {
    uint64_t *into;
    size_t offset;               /* in the target's window */
    void (*done)(void *context); /* the consumer calls it once the data is there */
    void *context;
};

struct slot {
    _Alignas(CACHE_LINE) atomic_size_t turn;
    struct read read;
};

struct ring {
    _Alignas(CACHE_LINE) atomic_size_t next_ticket;
    _Alignas(CACHE_LINE) size_t taken; /* the consumer's alone */
    _Alignas(CACHE_LINE) size_t capacity;
    struct slot *slots;
};

/* The capacity is at least 2: with 1, a full slot would look free for the next lap. */
static inline void ring_init(struct ring *ring, struct slot *slots, size_t capacity)
{
    atomic_init(&ring->next_ticket, 0);
    ring->taken = 0;
    ring->capacity = capacity;
    ring->slots = slots;
    for (size_t index = 0; index < capacity; index++)
        atomic_init(&slots[index].turn, index);
}

/* False if the ring is full. */
static inline bool ring_try_push(struct ring *ring, const struct read *read)
{
    for (;;) {
        size_t ticket = atomic_load_explicit(&ring->next_ticket, memory_order_relaxed);
        struct slot *slot = &ring->slots[ticket % ring->capacity];
        const size_t turn = atomic_load_explicit(&slot->turn, memory_order_acquire);
        if (turn < ticket)
            return false;
        if (turn == ticket &&
            atomic_compare_exchange_weak(&ring->next_ticket, &ticket, ticket + 1)) {
            slot->read = *read;
            atomic_store_explicit(&slot->turn, ticket + 1, memory_order_release);
            return true;
        }
    }
}

/* False if no read is ready. */
static inline bool ring_try_pop(struct ring *ring, struct read *read)
{
    struct slot *slot = &ring->slots[ring->taken % ring->capacity];
    if (atomic_load_explicit(&slot->turn, memory_order_acquire) != ring->taken + 1)
        return false;
    *read = slot->read;
    atomic_store_explicit(&slot->turn, ring->taken++ + ring->capacity, memory_order_release);
    return true;
}

/* A preload that counts what MPICH hands to UCX, so the messages inside collectives count too. A
 * process that had any prints the number and the bytes of its sends and its receives. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

struct traffic {
    size_t messages;
    size_t bytes;
};

static struct traffic sent, received;

static void add(struct traffic *traffic, size_t bytes)
{
    traffic->messages++;
    traffic->bytes += bytes;
}

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

void *ucp_tag_send_nbx(void *peer, const void *data, size_t bytes, uint64_t tag, void *options)
{
    add(&sent, bytes);
    return NEXT(ucp_tag_send_nbx)(peer, data, bytes, tag, options);
}

void *ucp_tag_recv_nbx(void *worker, void *data, size_t bytes, uint64_t tag, uint64_t mask,
                       void *options)
{
    add(&received, bytes);
    return NEXT(ucp_tag_recv_nbx)(worker, data, bytes, tag, mask, options);
}

__attribute__((destructor)) static void print_counts(void)
{
    if (sent.messages)
        printf("traffic %zu %zu %zu %zu\n", sent.messages, sent.bytes, received.messages,
               received.bytes);
}

/* A libFuzzer harness. The input takes the place of one of rank 0's files in a small killed run,
 * and its magic word says of which. With libclang-rt-dev, from an empty folder in the source tree:
 *
 *   ../configure --without-mpi CC=clang CFLAGS='-g -O1 -fsanitize=address,undefined,fuzzer-no-link'
 *   make tests/convert/fuzz_raw
 *   mkdir corpus && cp ../tests/convert/version1/killed/raw/0* corpus/
 *   tests/convert/fuzz_raw -max_total_time=60 corpus */
#include "libtrace/convert/convert.h"
#include "tests/convert/sample_run.h"
#include "tests/format/raw_writer.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool starts_with(const uint8_t *data, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(data, magic, strlen(magic)) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    folder_setup();
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct tlog_rank_file file = rank_file(rank, 2);
        file.finished = 0;
        file.clock_domain = rank;
        save_rank_file(&file);
        put_sample_rank(rank, 2);
        save_closed_log(rank, 0);
    }
    const char *path = "raw/0-0.log";
    if (starts_with(data, size, TLOG_RANK_MAGIC))
        path = "raw/0.rank";
    else if (starts_with(data, size, TLOG_RING_MAGIC))
        path = "raw/0-0.ring";
    write_file(path, data, size);

    /* The other rank is sound, so there is always an archive. */
    struct tlog_convert_result result;
    const struct tlog_ranks job = {.size = 1};
    if (!tlog_convert_alone(".", ".", NULL, NULL, &result) ||
        !tlog_convert_classic(".", "trace.log", &job, &result))
        abort();
    folder_teardown();
    return 0;
}

#include "libtrace/convert/simulated.h"

#include "libtrace/convert/archive.h"

#include <stdio.h>
#include <stdlib.h>

bool archive_finish_simulated(const struct simulated_run *run, struct definitions *definitions,
                              struct staging *staging, struct failure *failure)
{
    struct survey *surveys = calloc(run->ranks, sizeof *surveys);
    struct plan plan = {.ranks = run->ranks,
                        .surveys = surveys,
                        .of_rank = calloc(run->ranks, sizeof *plan.of_rank),
                        .realtime_at_zero = OTF2_UNDEFINED_TIMESTAMP,
                        .state = run->is_whole ? RUN_FINISHED : RUN_PARTIAL};
    struct path locations;
    path_format(&locations, "%s/" STAGED_LOCATIONS, staging->output);
    struct bytes reports = {0};
    const uint64_t *events = run->events;
    for (uint32_t rank = 0; surveys && rank < run->ranks; events += run->threads[rank++]) {
        struct tlog_rank_file *file = &surveys[rank].file;
        surveys[rank].threads = run->threads[rank];
        file->is_call_path_set = run->is_call_path_set;
        snprintf(file->host, sizeof file->host, "simulated");
        snprintf(file->program, sizeof file->program, "%s", run->program);
        struct rank_report report = {.last_time = run->length, .threads = run->threads[rank]};
        bytes_add(&reports, &report, sizeof report);
        bytes_add(&reports, events, report.threads * sizeof *events);
        for (uint32_t thread = 0; thread < report.threads && !failed(failure); thread++)
            write_mapping(&(struct bytes){0}, NULL, locations.text, location_id(rank, thread),
                          failure);
    }
    if (!surveys || !plan.of_rank || reports.failed)
        fail_for_memory(failure);
    struct archive archive = {.plan = &plan, .definitions = definitions, .reports = &reports};
    if (!failed(failure))
        archive_finish(&archive, staging, &(struct tlog_convert_result){0}, failure);
    bytes_free(&reports);
    plan_free(&plan);
    free(surveys);
    return !failed(failure);
}

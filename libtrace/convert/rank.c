#include "libtrace/convert/location.h"
#include "libtrace/convert/samples.h"
#include "libtrace/convert/totals.h"
#include "libtrace/format/description.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_WARNINGS = 32 };

void warn(struct process *process, const char *format, ...)
{
    if (process->warning_count > MOST_WARNINGS)
        return;
    char text[512] = "further warnings are left out";
    if (process->warning_count++ < MOST_WARNINGS) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
    }
    bytes_add_text(&process->warnings, text);
}

static void warn_of_rank_file(struct process *process)
{
    const struct rank_job *job = process->job;
    const struct survey *survey = job->survey;
    const struct tlog_rank_file *file = &survey->file;
    if (!survey->has_file) {
        struct tlog_rank_file unused;
        struct tlog_problem problem;
        tlog_read_rank_file(job->raw, job->rank, &unused, &problem);
        warn(process, "%s: %s",
             survey->threads ? "its clock is taken to be that of the first rank" : "it left no log",
             problem.text[0] ? problem.text : "it had not started");
    } else if (!survey->threads) {
        warn(process, "it left no log: " TLOG_RAW_FOLDER "/%u-0.log is missing", job->rank);
    }
    if (survey->has_file && file->world_size != job->plan->ranks)
        warn(process, TLOG_RAW_FOLDER "/%u.rank speaks of %u ranks, but the run has %u", job->rank,
             file->world_size, job->plan->ranks);
    if (file->stop_reason == TLOG_STOP_SIZE_LIMIT)
        warn(process, WARNING_OF_STOP ", at the limit in TLOG_MAX_SIZE");
    else if (file->stop_reason != TLOG_STOP_NONE)
        warn(process, WARNING_OF_STOP ", since its log could not be written: %s",
             strerror((int)file->stop_errno));
    process->incomplete = !survey->has_file || !survey->threads || file->stop_reason;

    /* Whether its logs may yet hold more. A missing file is final only if the rank itself reports
     * it; otherwise tlog recover --collect may still bring it from another host. */
    process->left_out = survey->liveness != TLOG_RANK_ENDED ||
                        (!survey->has_file && (survey->threads || !job->is_in_job));

    if (survey->liveness == TLOG_RANK_UNKNOWN && job->plan->state == RUN_PARTIAL)
        warn(process,
             "it has not reached MPI_Finalize; only its host, %s, can tell whether it still runs "
             "(with tlog recover --collect)",
             file->host);
    if (job->plan->clock.doubt == CLOCK_RATE_GUESSED) {
        warn(process, "its clock's rate is unknown, so its times are ticks, not nanoseconds");
        process->incomplete = true;
    }
}

static void warn_of_threads(struct process *process)
{
    uint32_t gap = process->job->survey->file.openmp_gap;
    if (gap == TLOG_GAP_OTHER_TOOL)
        warn(process, "its OpenMP threads are not recorded, since the runtime takes one tool and "
                      "has another");
    else if (gap == TLOG_GAP_RUNTIME)
        warn(process,
             "OpenMP threads may be missing, since a runtime has no tool interface in use, "
             "or it is unclear which of several a library calls (try LD_BIND_NOW=1)");
    else if (gap == TLOG_GAP_TASKS)
        warn(process, "it has too many task constructs, so some tasks may count as idling");
}

static void warn_of_python(struct process *process)
{
    const char *name = process->job->survey->file.unknown_python;
    if (*name)
        warn(process,
             "its stacks show native frames and no Python lines, since tlog cannot read %s (it "
             "knows the releases of CPython 3.8 to 3.15)",
             name);
}

static void warn_of_events(struct process *process)
{
    if (process->without_comm)
        warn(process,
             "%" PRIu64 " operations have only their time, since their communicator is unknown or "
             "reaches outside the job",
             process->without_comm);
    if (process->unpaired_ends)
        warn(process, "%" PRIu64 " of the program's intervals end without having begun",
             process->unpaired_ends);
    if (process->too_deep)
        warn(process, "%" PRIu64 " of the program's intervals nest too deeply to be shown",
             process->too_deep);
}

static uint64_t estimate_overhead(const struct process *process)
{
    const struct rank_job *job = process->job;
    const struct call_counts *counts = &process->counts;
    double call = cost_in_ns(job, job->survey->file.costs.call);
    double request = cost_in_ns(job, job->survey->file.costs.request);
    double total =
        (double)counts->calls * call + (double)counts->requests * request + counts->own_work;
    return call > 0 && total < LATEST_TIME ? (uint64_t)total : 0;
}

static void release(struct process *process)
{
    if (process->warnings.failed || process->members.failed || process->comms.by_index.failed ||
        definitions_failed(&process->definitions))
        fail_for_memory(process->failure);
    for (size_t event = 0; event < CLASSIC_EVENTS; event++)
        free(process->classic[event].name);
    bytes_free(&process->warnings);
    table_free(&process->members);
    comms_free(&process->comms);
    definitions_free(&process->definitions);
}

void convert_rank(const struct rank_job *job, struct bytes *report, struct bytes *definitions,
                  struct failure *failure)
{
    struct process process = {.job = job, .failure = failure};
    process.comms =
        (struct comms){.definitions = &process.definitions, .world_size = job->plan->ranks};
    for (size_t event = 0; event < CLASSIC_EVENTS; event++)
        process.classic[event] = (struct classic_event){NO_ID, NO_ID, NULL};

    warn_of_rank_file(&process);
    warn_of_threads(&process);
    warn_of_python(&process);
    struct checkpoint checkpoint;
    checkpoint_load(&checkpoint, &process);
    struct bytes counts = {0};
    uint32_t recorded = job->survey->threads;
    uint32_t threads = recorded + job->survey->other_threads;
    for (uint32_t thread = 0; thread < threads && !failed(failure); thread++) {
        uint64_t count = thread < recorded ? translate_log(&process, thread)
                                           : translate_other_thread(&process, thread - recorded);
        bytes_add(&counts, &count, sizeof count);
    }
    checkpoint_store(&process);
    write_totals(&process);
    warn_of_events(&process);
    name_classic_events(&process);
    openmp_define_teams(&process);

    struct tlog_description *description =
        job->plan->ranks_with_command ? tlog_read_description(job->raw, job->rank) : NULL;
    struct rank_report head = {process.last_time,
                               threads,
                               process.warning_count,
                               process.incomplete,
                               process.left_out,
                               process.counts,
                               estimate_overhead(&process),
                               description ? description->header.size : 0};
    bytes_add(report, &head, sizeof head);
    bytes_add(report, counts.data, counts.size);
    bytes_add(report, process.warnings.data, process.warnings.size);
    if (description)
        bytes_add(report, description->pairs, description->header.size);
    free(description);
    definitions_pack(&process.definitions, definitions);
    if (counts.failed || report->failed || definitions->failed)
        fail_for_memory(failure);
    bytes_free(&counts);
    release(&process);
}

size_t write_rank_mappings(const struct rank_job *job, const struct bytes *to_process,
                           const struct bytes *to_global, struct failure *failure)
{
    struct bytes mapping = {0};
    if (to_global)
        mapping_compose(to_process, to_global, &mapping);
    else
        bytes_add(&mapping, to_process->data, to_process->size);
    if (mapping.failed)
        fail_for_memory(failure);
    size_t size = 0;
    uint32_t threads = job->survey->threads + job->survey->other_threads;
    for (uint32_t thread = 0; thread < threads && !failed(failure); thread++)
        size = write_mapping(&mapping, job->offsets, job->locations, location_id(job->rank, thread),
                             failure);
    map_totals(job, &mapping, failure);
    bytes_free(&mapping);
    return size;
}

#include "wrappers/converter.h"

#include "libtrace/record/folder.h"
#include "libtrace/record/say.h"
#include "wrappers/mpi_state/job_comm.h"
#include "wrappers/start.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* NULL in all ranks if one of them cannot have it. */
static void *find_function(const char *name, struct tlog_convert_result *result)
{
    Dl_info self;
    char path[PATH_MAX] = "";
    const char *slash = dladdr((void *)find_function, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (slash)
        tlog_path(path, "%.*s/tlog-convert.so", (int)(slash - self.dli_fname), self.dli_fname);
    void *module = *path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    void *function = module ? dlsym(module, name) : NULL;
    const char *error = dlerror();
    *result = (struct tlog_convert_result){0};
    if (!tlog_job_max(function == NULL))
        return function;
    snprintf(result->message, sizeof result->message, "%s",
             !function && error ? error : "a rank cannot load tlog-convert.so");
    return NULL;
}

static struct tlog_ranks ranks;

bool tlog_converter_write_archive(struct tlog_convert_result *result)
{
    ranks = *tlog_job_ranks();
    ranks.has_fallback_folder = tlog_job.has_fallback_folder;
    ranks.any_has_fallback_folder = tlog_job_max(ranks.has_fallback_folder);
    __typeof__(tlog_convert_together) *convert = find_function("tlog_convert_together", result);
    return convert && convert(tlog_run.folder, &ranks, result);
}

bool tlog_converter_gather_raw_logs(void)
{
    if (!ranks.any_has_fallback_folder)
        return false;
    struct tlog_convert_result result;
    __typeof__(tlog_gather_raw_logs) *gather = find_function("tlog_gather_raw_logs", &result);
    bool gathered = gather && gather(tlog_run.folder, &ranks, &result);
    if (!gathered && ranks.rank == 0)
        tlog_say("some raw logs stay on their own hosts: %s", result.message);
    return gathered;
}

bool tlog_converter_write_classic(const char *path, struct tlog_convert_result *result)
{
    __typeof__(tlog_convert_classic) *convert = find_function("tlog_convert_classic", result);
    return convert && convert(tlog_run.folder, path, tlog_job_ranks(), result);
}

#include "libtrace/record/description.h"

#include "libtrace/format/command_line.h"
#include "libtrace/format/hash.h"
#include "libtrace/format/liveness.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

enum { TEXT_SIZE = 16 << 10, LONGEST_NAME = 128, LONGEST_SETTING = 256 };

/* The variables that tune MPI, its network libraries, threads, binding and the tracer. */
/* clang-format off */
static const char *const settings[] = {
    "MPIR_CVAR_*", "MPIR_PARAM_*", "MPICH_*", "I_MPI_*", "MV2_*", "MVP_*", "ROMIO_*",
    "OMPI_MCA_btl*", "OMPI_MCA_pml*", "OMPI_MCA_mtl*", "OMPI_MCA_coll*", "OMPI_MCA_osc*",
    "OMPI_MCA_smsc*", "OMPI_MCA_mpi_*", "OMPI_MCA_io", "OMPI_MCA_io_*", "OMPI_MCA_fcoll*",
    "*_MCA_hwloc_*binding_policy", "*_MCA_rmaps_*_policy",
    "UCX_*", "UCC_*", "HCOLL_*", "FI_*", "PSM2_*", "PSM3_*",
    "OMP_*", "GOMP_*", "KMP_*", "*_NUM_THREADS", "MKL_DYNAMIC",
    "HYDRA_BINDING", "SLURM_CPU_BIND_TYPE", "SLURM_CPUS_PER_TASK", "SLURM_DISTRIBUTION",
    "TLOG_MODE", "TLOG_SAMPLE", "TLOG_CALL_PATH", "TLOG_CHECK_PATHS", "TLOG_OPENMP", "TLOG_CLOCK",
    "TLOG_MAX_SIZE", "TLOG_REFERENCE", "TLOG_SYNC", NULL};

/* Those among them that launchers and modules set, and that would make any two runs differ. */
static const char *const noise[] = {
    "*_HOSTNAME", "*UUID*", "*_JOB_ID", "*_ROOT", "*_DIR", "*_HOME", "*_PROVIDER_PATH",
    "MPICH_CC", "MPICH_CXX", "MPICH_F*C", "MPICH_F77", "MPICH_F90", "I_MPI_INFO_*", "I_MPI_HYDRA_*",
    "I_MPI_PIN_INFO", "I_MPI_PIN_MAPPING", "I_MPI_MPIRUN", "MV2_COMM_WORLD_*", "MVP_COMM_WORLD_*",
    "FI_CXI_COLL_*", "OMPI_MCA_mpi_oversubscribe", NULL};
/* clang-format on */

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

/* What does not fit is left out. */
static void add(struct tlog_description *description, const char *prefix, const char *name,
                const char *value)
{
    size_t size = strlen(prefix) + strlen(name) + strlen(value) + 2;
    if (description->header.size + size > sizeof description->pairs)
        return;
    char *end = description->pairs + description->header.size;
    stpcpy(stpcpy(stpcpy(end, prefix), name) + 1, value);
    description->header.size += (uint32_t)size;
}

struct tlog_description *tlog_describe_command(const char *label, uint64_t *hash)
{
    struct tlog_description *description = malloc(sizeof *description);
    char *words = malloc(TEXT_SIZE + TLOG_COMMAND_LINE_SIZE);
    if (description && words) {
        description->header = (struct tlog_description_header){.version = TLOG_DESCRIPTION_VERSION};
        memcpy(description->header.magic, TLOG_DESCRIPTION_MAGIC, sizeof description->header.magic);
        char *line = words + TEXT_SIZE;
        size_t size = tlog_read_text("/proc/self/cmdline", words, TEXT_SIZE);
        bool has_more = size == TEXT_SIZE - 1;
        /* Half a word may be half a secret, which would not be recognised. */
        while (has_more && size > 0 && words[size - 1] != '\0')
            size--;
        tlog_command_line(line, words, size, has_more);
        add(description, "", TLOG_ABOUT_COMMAND, line);
        add(description, "", TLOG_ABOUT_LABEL, label);
        *hash = tlog_hash_bytes(0, description->pairs, description->header.size) | 1;
    } else {
        free(description);
        description = NULL;
    }
    free(words);
    return description;
}

void tlog_describe_processor(struct tlog_description *description)
{
    char text[1024];
    tlog_read_text("/proc/cpuinfo", text, sizeof text);
    char *model = strstr(text, "model name");
    if (!model || !(model = strchr(model, ':')))
        return;
    model[strcspn(model, "\n")] = '\0';
    add(description, "", TLOG_ABOUT_PROCESSOR, model + strspn(model, ": "));
}

static void add_setting(struct tlog_description *description, const char *variable)
{
    char name[LONGEST_NAME];
    size_t length = strcspn(variable, "=");
    if (length >= sizeof name || !variable[length])
        return;
    *(char *)mempcpy(name, variable, length) = '\0';
    if (!matches_any(name, settings) || matches_any(name, noise) || tlog_names_secret(name, length))
        return;
    char *value = tlog_mask_secrets(variable + length + 1);
    if (value && strlen(value) > LONGEST_SETTING)
        memcpy(value + LONGEST_SETTING - strlen("..."), "...", sizeof "...");
    if (value)
        add(description, TLOG_ABOUT_SETTING, name, value);
    free(value);
}

void tlog_describe_environment(struct tlog_description *description)
{
    char *directory = getcwd(NULL, 0);
    add(description, "", TLOG_ABOUT_DIRECTORY, directory ? directory : "");
    free(directory);
    for (char **variable = environ; variable && *variable; variable++)
        add_setting(description, *variable);
}

#include "libtrace/record/settings.h"

#include "libtrace/format/command_line.h"
#include "libtrace/format/records.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Leaves room for the names of the files in a folder. */
enum { MAX_FOLDER = PATH_MAX - 256 };

void tlog_settings_complain(struct tlog_settings *settings, const char *name, const char *value,
                            const char *remedy)
{
    size_t used = strlen(settings->complaint);
    snprintf(settings->complaint + used, sizeof settings->complaint - used, "%s%s=%.60s %s",
             used ? "; " : "", name, value, remedy);
}

/* A job script that was saved on Windows ends each value with a carriage return. */
static const char *variable(struct tlog_settings *settings, const char *name)
{
    const char *value = getenv(name);
    if (!value)
        return NULL;
    char *end = settings->value + snprintf(settings->value, MAX_FOLDER + 2, "%.*s", MAX_FOLDER + 1,
                                           value + strspn(value, " \t"));
    while (end > settings->value && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return *settings->value ? settings->value : NULL;
}

static bool read_switch(struct tlog_settings *settings, const char *name, bool fallback)
{
    static const char *const words[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};
    const char *value = variable(settings, name);
    if (!value)
        return fallback;
    for (size_t index = 0; index < sizeof words / sizeof *words; index++)
        if (strcasecmp(value, words[index]) == 0)
            return index % 2 == 1;
    tlog_settings_complain(settings, name, value,
                           fallback ? "is neither on nor off, using on"
                                    : "is neither on nor off, using off");
    return fallback;
}

static enum tlog_clock_choice read_clock(struct tlog_settings *settings)
{
    const char *value = variable(settings, "TLOG_CLOCK");
    if (!value || strcasecmp(value, "auto") == 0)
        return TLOG_CHOOSE_AUTO;
    if (strcasecmp(value, "tsc") == 0)
        return TLOG_CHOOSE_COUNTER;
    if (strcasecmp(value, "monotonic") == 0)
        return TLOG_CHOOSE_MONOTONIC;
    tlog_settings_complain(settings, "TLOG_CLOCK", value,
                           "is not auto, tsc or monotonic, using auto");
    return TLOG_CHOOSE_AUTO;
}

static bool read_mode(struct tlog_settings *settings)
{
    const char *value = variable(settings, "TLOG_MODE");
    if (value && strcasecmp(value, "summary") == 0)
        return true;
    if (value && strcasecmp(value, "trace") != 0)
        tlog_settings_complain(settings, "TLOG_MODE", value,
                               "is neither trace nor summary, using trace");
    return false;
}

/* Returns what follows the digits, or NULL if there is no number. */
static const char *parse_number(const char *text, uint64_t *number)
{
    char *rest = NULL;
    errno = 0;
    *number = strtoull(text, &rest, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? rest : NULL;
}

static unsigned read_call_path(struct tlog_settings *settings)
{
    enum { USUAL_CALL_PATH = 64 };
    const char *value = variable(settings, "TLOG_CALL_PATH");
    if (!value)
        return USUAL_CALL_PATH;
    uint64_t frames = 0;
    const char *rest = parse_number(value, &frames);
    settings->is_call_path_set = rest && !*rest && frames <= TLOG_MAX_CALL_PATH;
    if (settings->is_call_path_set)
        return (unsigned)frames;
    tlog_settings_complain(settings, "TLOG_CALL_PATH", value,
                           "is not a number of frames from 0 to 256, using 64");
    return USUAL_CALL_PATH;
}

static unsigned read_sample_rate(struct tlog_settings *settings)
{
    enum { DEFAULT_RATE = 250, HIGHEST_RATE = 10000 };
    const char *value = variable(settings, "TLOG_SAMPLE");
    if (!value || strcasecmp(value, "on") == 0)
        return DEFAULT_RATE;
    if (strcasecmp(value, "off") == 0)
        return 0;
    uint64_t rate = 0;
    const char *rest = parse_number(value, &rate);
    if (rest && !*rest && rate <= HIGHEST_RATE)
        return (unsigned)rate;
    tlog_settings_complain(settings, "TLOG_SAMPLE", value,
                           "is not on, off or up to 10000 samples a second, using 250");
    return DEFAULT_RATE;
}

/* The power of two that a unit such as K, MB or GiB stands for, or -1. */
static int unit_shift(const char *unit)
{
    static const char prefixes[] = "KMGT";
    while (*unit == ' ')
        unit++;
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 0;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit++));
    if (!prefix || (*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0))
        return -1;
    return 10 * (int)(prefix - prefixes + 1);
}

static uint64_t read_max_size(struct tlog_settings *settings)
{
    const char *value = variable(settings, "TLOG_MAX_SIZE");
    if (!value)
        return 0;
    uint64_t amount = 0;
    const char *unit = *value == '.' ? value : parse_number(value, &amount);
    /* Not by strtod, which follows the program's locale. */
    double size = (double)amount, digit = 1;
    if (unit && *unit == '.')
        while (isdigit((unsigned char)*++unit))
            size += (digit /= 10) * (*unit - '0');
    int shift = unit ? unit_shift(unit) : -1;
    if (shift >= 0 && (size *= (double)(1ULL << shift)) < 0x1p63)
        return (uint64_t)(size + 0.5);
    tlog_settings_complain(settings, "TLOG_MAX_SIZE", value,
                           "is not a size such as 500M or 1.5G, using no limit");
    return 0;
}

static void read_folder(struct tlog_settings *settings, const char *name, char *folder)
{
    const char *value = variable(settings, name);
    if (value && tlog_expand_tilde(folder, PATH_MAX, value) > MAX_FOLDER) {
        *folder = '\0';
        tlog_settings_complain(settings, name, value, "... is too long, using the default");
    }
}

static void read_label(struct tlog_settings *settings)
{
    const char *value = variable(settings, "TLOG_LABEL");
    if (value && (size_t)snprintf(settings->label, sizeof settings->label, "%s", value) >=
                     sizeof settings->label)
        tlog_settings_complain(settings, "TLOG_LABEL", value,
                               "... is too long, using its first 255 bytes");
}

/* The variable is the OpenMP runtime's, which says so if it is wrong. Nested levels are ignored. */
static uint32_t read_team_size(struct tlog_settings *settings)
{
    const char *value = variable(settings, "OMP_NUM_THREADS");
    uint64_t threads = 0;
    return value && parse_number(value, &threads) && threads <= UINT16_MAX ? (uint32_t)threads : 0;
}

void tlog_settings_read(struct tlog_settings *settings)
{
    memset(settings, 0, sizeof *settings);
    read_folder(settings, "TLOG_DIR", settings->folder);
    read_folder(settings, "TLOG_LOCAL_DIR", settings->local_folder);
    read_label(settings);
    settings->clock = read_clock(settings);
    settings->summary = read_mode(settings);
    settings->reference = read_switch(settings, "TLOG_REFERENCE", true);
    settings->sync = read_switch(settings, "TLOG_SYNC", true);
    settings->keep_raw = read_switch(settings, "TLOG_KEEP_RAW", false);
    settings->openmp = read_switch(settings, "TLOG_OPENMP", true);
    settings->team_size = settings->openmp ? read_team_size(settings) : 0;
    settings->call_path = read_call_path(settings);
    settings->check_paths = read_switch(settings, "TLOG_CHECK_PATHS", false);
    settings->sample_rate = read_sample_rate(settings);
    settings->max_size = read_max_size(settings);
}

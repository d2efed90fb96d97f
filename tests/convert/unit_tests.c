#include "tests/convert/unit_tests.h"
#include "tests/run_suite.h"

#include <inttypes.h>
#include <sys/wait.h>

enum { SKIPPED = 77, NOT_FOUND = 127 };

struct tlog_convert_result result;
static char *output;

/* OTF2 leaks its writer when closing it fails, and an anchor file that it cannot parse. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:otf2_global_def_writer_new\nleak:otf2_file_posix_open";
}

void convert(void)
{
    ck_assert_msg(tlog_convert_alone(".", ".", NULL, NULL, &result), "%s", result.message);
}

void convert_rank_0(uint32_t ranks)
{
    for (uint32_t rank = 0; rank < ranks; rank++) {
        save_closed_log(rank, 0);
        struct tlog_rank_file file = rank_file(rank, ranks);
        save_rank_file(&file);
    }
    convert();
}

static int shell(const char *command)
{
    int status = system(command); // NOLINT(cert-env33-c): the tests' own commands
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static const char *print_through(const char *arguments, const char *edits)
{
    static const char tidy[] = "-e 's/\\n *ADDITIONAL ATTRIBUTES://g' "
                               "-e 's/ <[0-9]+>//g' -e 's/ \\(\"Master thread\"\\)//g' "
                               "-e 's/\"//g' -e 's/ +/ /g' -e 's/ (\\n|$)/\\1/g'";
    char command[1024];
    snprintf(command, sizeof command,
             "otf2-print -Werror %s >printed 2>errors && test ! -s errors && "
             "LC_ALL=C sed -zE %s %s printed >edited",
             arguments, tidy, edits);
    int status = shell(command);
    size_t size;
    free(output);
    output = read_file(status == 0 ? "edited" : "errors", &size);
    ck_assert_msg(status == 0, "otf2-print %s failed: %.2000s", arguments, output);
    return output;
}

void expect_valid(const char *anchor)
{
    char command[256];
    snprintf(command, sizeof command, "exec otf2-print -Werror %s >/dev/null", anchor);
    ck_assert_msg(shell(command) == 0, "otf2-print refuses %s", anchor);
}

uint64_t read_regions(const char *anchor, uint64_t location, OTF2_EvtReaderCallback_Enter enter,
                      OTF2_EvtReaderCallback_Leave leave, void *context)
{
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_Reader_SelectLocation(reader, location);
    OTF2_Reader_OpenEvtFiles(reader);
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, location);
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, leave);
    OTF2_EvtReader_SetCallbacks(events, callbacks, context);
    uint64_t count = 0;
    ck_assert_int_eq(OTF2_Reader_ReadAllLocalEvents(reader, events, &count), OTF2_SUCCESS);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    OTF2_Reader_Close(reader);
    return count;
}

const char *printed(const char *arguments)
{
    return print_through(arguments, "");
}

const char *events_of(uint64_t location)
{
    char arguments[64];
    snprintf(arguments, sizeof arguments, "-L %" PRIu64 " traces.otf2", location);
    return print_through(arguments,
                         "-e 's/^.*-----\\n?//' -e 's/(^|\\n)([A-Z_64]+) [0-9]+ /\\1\\2 /g' "
                         "-e 's/\\(tlog:([a-z_]+); [A-Z_0-9]+; ([^)]*)\\),?/\\1=\\2/g' "
                         "-e 's/,? [A-Z][a-z]+( of)?( [A-Z][a-z]+)?: / /g'");
}

static void teardown(void)
{
    free(output);
    output = NULL;
    folder_teardown();
}

int main(void)
{
    if (shell("otf2-print --version >/dev/null 2>&1") == NOT_FOUND) {
        puts("these tests need otf2-print (Debian, Ubuntu: apt install otf2-tools)");
        return SKIPPED;
    }
    static const struct {
        const char *name;
        void (*add)(TCase *);
    } parts[] = {
        {"encoding", add_encoding_tests}, {"events", add_event_tests},
        {"user", add_user_event_tests},   {"clocks", add_clock_tests},
        {"recovery", add_recovery_tests}, {"together", add_together_tests},
        {"damage", add_damage_tests},     {"checkpoints", add_checkpoint_tests},
    };
    check_set_max_msg_size(1 << 16);
    Suite *suite = suite_create("convert");
    for (size_t index = 0; index < sizeof parts / sizeof *parts; index++) {
        TCase *tests = tcase_create(parts[index].name);
        tcase_set_timeout(tests, 300);
        tcase_add_checked_fixture(tests, folder_setup, teardown);
        parts[index].add(tests);
        suite_add_tcase(suite, tests);
    }
    return run_suite(suite);
}

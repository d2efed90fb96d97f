// Programs that a careless sampler would disturb. Each checks that it was not.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include "../wrappers/scenarios.h"
#include "work.h"

#include <alloca.h>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdexcept>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

extern "C" {
WORKER(work)
}

namespace
{

char **arguments;
std::atomic<int> caught[NSIG];

void count_signal(int number)
{
    ++caught[number];
}

template <class Step>
void repeat_for(double cpu_seconds, Step step)
{
    const double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + cpu_seconds;
    while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end)
        step();
}

void sleeps()
{
    repeat_for(0.15, [] {
        const timespec moment = {0, 1000};
        CHECK(nanosleep(&moment, nullptr) == 0);
        CHECK(ppoll(nullptr, 0, &moment, nullptr) == 0);
        errno = EDOM;
        work(0.0001);
        CHECK(errno == EDOM);
    });
}

void own_profiler()
{
    signal(SIGPROF, count_signal);
    itimerval timer = {{0, 10000}, {0, 10000}};
    setitimer(ITIMER_PROF, &timer, nullptr);
    const double start = seconds_of(CLOCK_PROCESS_CPUTIME_ID);
    while (caught[SIGPROF] < 15)
        work(0.01);
    timer = {};
    setitimer(ITIMER_PROF, &timer, nullptr);
    // With our samples among them, there would be several times as many.
    CHECK(caught[SIGPROF] < 5 + 200 * (seconds_of(CLOCK_PROCESS_CPUTIME_ID) - start));
}

void catches_all()
{
    for (int number = 1; number < NSIG; ++number)
        signal(number, count_signal);
    work(0.15);
    for (int number = 1; number < NSIG; ++number)
        CHECK(caught[number] == 0);
}

void resets_all()
{
    for (int number = 1; number < NSIG; ++number)
        signal(number, SIG_DFL);
    work(0.15);
}

void blocks_all()
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    work(0.15);
    const timespec moment = {0, 1000};
    CHECK(sigtimedwait(&all, nullptr, &moment) < 0 && errno == EAGAIN);
    CHECK(ppoll(nullptr, 0, &moment, &none) == 0);
    raise(SIGUSR1);
    CHECK(sigwaitinfo(&all, nullptr) == SIGUSR1);
}

// glibc tells all threads by the signal that samples use, and waits for them.
void sets_ids()
{
    std::atomic<bool> done = false;
    std::thread other([&] {
        while (!done)
            work(0.001);
    });
    for (int round = 0; round < 30; ++round) {
        CHECK(setgid(getgid()) == 0);
        work(0.005);
    }
    done = true;
    other.join();
}

void expect_success(pid_t child)
{
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void forks()
{
    for (int round = 0; round < 10; ++round) {
        work(0.015);
        const pid_t child = fork();
        if (child == 0) {
            std::thread([] { work(0.005); }).join();
            _exit(0);
        }
        expect_success(child);
    }
    CHECK(system("true") == 0);
}

// With its timers running; main goes on as `after_exec`.
void execs()
{
    work(0.15);
    execl(arguments[0], arguments[0], "after_exec", nullptr);
    CHECK(false);
}

__attribute__((noinline)) void throw_from(int depth)
{
    if (depth == 0)
        throw std::runtime_error("expected");
    throw_from(depth - 1);
    work(0);
}

void throws()
{
    const auto throw_often = [] {
        repeat_for(0.2, [] {
            try {
                throw_from(10);
                CHECK(false);
            } catch (const std::runtime_error &) {
                return;
            }
        });
    };
    std::thread other(throw_often);
    throw_often();
    other.join();
    work(0.15);
}

// The two plugins take turns at one address.
void loads()
{
    const auto run_plugin = [](int index, double seconds) {
        void *plugin = dlopen(arguments[2 + index], RTLD_NOW);
        CHECK(plugin != nullptr);
        reinterpret_cast<void (*)(double)>(dlsym(plugin, index ? "second" : "first"))(seconds);
        dlclose(plugin);
    };
    int round = 0;
    repeat_for(0.2, [&] { run_plugin(round++ % 2, 0); });
    for (round = 0; round < 4; ++round)
        run_plugin(round % 2, round % 2 ? 0.05 : 0.15);
    work(0.15);
}

// Leaves less room than the kernel needs for a signal.
void *fill_stack(void *lowest)
{
    const size_t room =
        static_cast<char *>(__builtin_frame_address(0)) - static_cast<char *>(lowest);
    *static_cast<volatile char *>(alloca(room - 400)) = 0;
    work(0.15);
    return nullptr;
}

char *guarded_stack(size_t bytes)
{
    const size_t guard = 1 << 16;
    char *memory = static_cast<char *>(
        mmap(nullptr, guard + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(memory, guard, PROT_NONE);
    return memory + guard;
}

void small_stack()
{
    work(0.001); // binds its functions, which takes stack
    const size_t bytes = 1 << 17;
    char *stack = guarded_stack(bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, bytes);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, fill_stack, stack) == 0);
    pthread_join(thread, nullptr);
}

void coroutine()
{
    work(0.001);
    const size_t bytes = 1024;
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = {guarded_stack(bytes), 0, bytes};
    callee.uc_link = &caller;
    makecontext(
        &callee, [] { work(0.15); }, 0);
    CHECK(swapcontext(&caller, &callee) == 0);
}

// It has room for the kernel's frame, and little else.
void own_signal_stack()
{
    const size_t bytes = sysconf(_SC_MINSIGSTKSZ) + 1024;
    const stack_t stack = {guarded_stack(bytes), 0, bytes};
    CHECK(sigaltstack(&stack, nullptr) == 0);
    work(0.15);
    stack_t after;
    CHECK(sigaltstack(nullptr, &after) == 0 && after.ss_sp == stack.ss_sp);
}

// The old MINSIGSTKSZ, which the frame of a signal outgrows on most of today's processors.
void tiny_signal_stack()
{
    work(0.15);
    const size_t bytes = 2048;
    const stack_t stack = {guarded_stack(bytes), 0, bytes};
    sigaltstack(&stack, nullptr);
    work(0.1);
}

void cancels()
{
    for (int round = 0; round < 10; ++round) {
        pthread_t thread;
        const auto spin = [](void *) -> void * {
            for (;; pthread_testcancel())
                work(0.02);
        };
        CHECK(pthread_create(&thread, nullptr, spin, nullptr) == 0);
        pthread_cancel(thread);
        void *result = nullptr;
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
}

} // namespace

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {SCENARIO(sleeps),
                                         SCENARIO(own_profiler),
                                         SCENARIO(catches_all),
                                         SCENARIO(resets_all),
                                         SCENARIO(blocks_all),
                                         SCENARIO(sets_ids),
                                         SCENARIO(forks),
                                         SCENARIO(execs),
                                         SCENARIO(throws),
                                         SCENARIO(loads),
                                         SCENARIO(small_stack),
                                         SCENARIO(coroutine),
                                         SCENARIO(cancels),
                                         SCENARIO(own_signal_stack),
                                         SCENARIO(tiny_signal_stack)};
    arguments = argv;
    if (argc > 1 && strcmp(argv[1], "after_exec") == 0) {
        work(0.05);
        return puts("done") < 0;
    }
    return RUN(scenarios, MPI_THREAD_FUNNELED);
}

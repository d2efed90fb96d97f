/* A preload that prints the name of each binary that the converter opens with libdw. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

void *dwfl_report_elf(void *session, const char *name, const char *path, int descriptor,
                      uint64_t base, bool adds_address)
{
    printf("reads %s\n", path);
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_NOLOAD);
    __typeof__(dwfl_report_elf) *real = dlsym(library, "dwfl_report_elf");
    return real(session, name, path, descriptor, base, adds_address);
}

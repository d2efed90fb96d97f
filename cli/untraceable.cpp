#include "cli/untraceable.h"

#include "cli/program_words.h"

#include <cstring>
#include <elf.h>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

namespace tlog::cli
{
namespace
{

template <class T>
bool read_at(std::istream &file, std::uint64_t offset, T &value)
{
    file.seekg(static_cast<std::streamoff>(offset));
    return static_cast<bool>(file.read(reinterpret_cast<char *>(&value), sizeof value));
}

bool is_static(const std::string &path)
{
    std::ifstream file(path, std::ios::binary);
    Elf64_Ehdr header = {};
    if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (std::uint64_t index = 0; index < header.e_phnum; index++)
        if (Elf64_Phdr segment = {};
            !read_at(file, header.e_phoff + index * header.e_phentsize, segment) ||
            segment.p_type == PT_INTERP)
            return false;
    // The loader itself can be run, and names no other.
    return path.find("/ld-") == path.npos;
}

} // namespace

std::string why_untraceable(const std::string &program)
{
    const std::string path = program.find('/') == program.npos ? find_on_path(program) : program;
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return "";
    if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
        (status.st_mode & S_ISGID && status.st_gid != getgid()))
        return "it changes its user or group, so the loader preloads nothing";
    return is_static(path) ? "it is statically linked, and tlog needs MPI as a shared library" : "";
}

} // namespace tlog::cli

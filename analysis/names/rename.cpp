#include "analysis/names/rename.h"

#include "analysis/base/digest.h"
#include "analysis/base/serial.h"
#include "analysis/model/shards.h"

namespace tlog
{

void rename_code(Trace &trace, const Naming &naming)
{
    name_code(trace, naming);
    // The digest of the content comes first.
    if (std::string &key = trace.shards->key; !key.empty())
        key = key.substr(0, Digest().hex().size()) + pack(naming);
}

} // namespace tlog

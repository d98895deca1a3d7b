// DIR on the disk. Ebbtide replaces or removes only what an earlier manifest lists.
#pragma once

#include "driver/library.h"

namespace ebbtide::driver {

/// Throws ir::Refusal if `bundle` in `folder`, or a `library`, would overwrite a file that is not Ebbtide's.
void require_free_places(const Path& folder, const Bundle& bundle, const std::optional<Manifest>& earlier,
                         const Path& library);

/// Writes all or nothing, then removes what is stale. A file that was edited is first copied. Returns how
/// many files changed.
std::size_t write_folder(const Path& folder, const Bundle& bundle, const std::optional<Manifest>& earlier,
                         const std::optional<FileUpdate>& library);

/// Throws ir::Refusal if there is none.
Manifest require_manifest(const Path& folder);
/// DIR as it stands, edits included. Throws ir::Refusal.
Bundle read_folder(const Path& folder);

} // namespace ebbtide::driver

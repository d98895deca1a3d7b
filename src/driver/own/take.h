// Moves a generated routine into a file of the user's.
#pragma once

#include "driver/draft.h"
#include "driver/own/own.h"

namespace ebbtide::driver {

/// The run that a manifest records.
struct Recipe {
    Recipe(const Manifest& manifest, const std::string& folder);

    /// In memory, from the sources as they are now. Throws ir::Refusal.
    Draft draft(const Store& store) const;

    Options options;
    std::vector<Wish> wishes;
};

/// Whether the user may mean the routine by `given`: `g_bwd`, `module::g_bwd`, in any case for Fortran.
bool answers_to(const std::string& given, const std::string& name, const Identity& identity, Form form);

/// Moves one routine from DIR into the store. Throws ir::Refusal.
void take_routine(const OwnRequest& request, const std::string& name);

} // namespace ebbtide::driver

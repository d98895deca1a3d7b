// The folder of the routines that the user owns. docs/own.md has its format.
#pragma once

#include "driver/manifest.h"
#include "driver/own/code_text.h"

namespace ebbtide::driver {

/// What a generated routine is, whatever it has to be called.
struct Identity {
    std::string head;    ///< The derivative that it serves, as `module::f_b`; or empty.
    std::string routine; ///< The name that it would like, as `module::g_bwd`.
    /// These tell several of that name apart: its original's file, its parameters, and its place among them.
    std::string source, parameters;
    int variant = 0;
};

/// A generated routine at some time.
struct Imprint {
    Identity identity;
    std::string name;
    std::string arguments;
    std::string code; ///< A hash.
};

struct Owned {
    Path path; ///< Of the user's file.
    Form form = Form::C;
    /// The generated routine that the user's stands for. Its `code` and `base` are empty if that is not
    /// known.
    Imprint imprint;
    std::string base;
    std::string original; ///< A hash of its code.
    std::optional<long> grain;
    std::string helper_module;
    std::vector<Imprint> halves;  ///< Those with which it shares a tape.
    std::vector<Imprint> callees; ///< All that it reaches.

    const std::string& name() const { return imprint.name; }
};

struct Store {
    Path folder;
    std::vector<Owned> routines;
};

/// The store of DIR, which need not exist. It is in `given`, or else where DIR's manifest says, or else
/// beside DIR. Throws ir::Refusal if a record is damaged or of a later format.
Store open_store(const Path& dir, const std::string& given, const std::optional<Manifest>& manifest,
                 const std::vector<std::string>& sources);
bool is_store(const Path& folder);

FileUpdate record_of(const Owned& owned);
/// The user's text. Throws ir::Refusal if it is missing, has conflict markers, or lacks the routine.
std::string text_of(const Owned& owned);
/// Where the user's file defines it.
ir::Position position_of(const Owned& owned);
/// A copy of `text` at `stem`, or at that with a number, where no other text is.
FileUpdate spare_copy(const Path& stem, const std::string& text);
/// Where an earlier text of an owned routine is kept.
FileUpdate kept_copy(const Path& path, const std::string& text);

/// A folder for the manifest of a run that a stale routine has stopped.
Path refused_request(const Store& store);

} // namespace ebbtide::driver

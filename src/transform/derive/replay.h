// Code that can run again, without its side effects.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

struct Replay {
    ir::Block first; ///< The code, which now logs the inputs that `again` needs.
    ir::Block again; ///< With no output, with inputs from the log, and less what is then dead.
    bool logs = false;
    bool is_changed = false; ///< `first` is not the code as it was given.
};

/// Makes replays, and the versions of routines that they call. A routine with a rule and no source is taken
/// to have no side effects.
class Replays {
public:
    explicit Replays(Derivation& derivation) : derivation_(derivation), effects_(derivation.effects) {}

    /// The one of this derivation.
    static Replays& of(Derivation& derivation);

    /// `again` computes `live_out`, and keeps all that is done to tapes. `loop` is the runtime's time loop
    /// that holds the log. Throws ir::Refusal for an input that cannot be logged, as none can if `loop` is
    /// null.
    Replay make(ir::Block code, const ir::VarSet& live_out, ir::Language language, const ir::Var& loop);

    /// An analysis that also knows the derived routines which `code` calls. Throws ir::Refusal if one of them
    /// is not finished, as in recursion.
    const analysis::EffectAnalysis& effects_of(const ir::Block& code);

    /// Whether some parameter or automatic array declares its extent by this variable. A routine without
    /// source is taken to leave those alone.
    bool is_declared_extent(const ir::Var& var);

private:
    struct Versions {
        std::string first, again; ///< Keys of the program.
        bool logs = false;        ///< Both then take the loop as their last argument.
    };
    class Maker;

    bool has_side_effects(const std::string& key);
    bool has_side_effects(const ir::Stmt& stmt);
    const Versions& versions_of(const ir::Stmt& call);
    const ir::VarSet& quietly_read();

    Derivation& derivation_;
    analysis::EffectAnalysis effects_;
    std::set<std::string> finished_;
    std::map<std::string, bool> side_effects_;
    std::map<std::string, Versions> versions_;
    std::optional<ir::VarSet> quietly_read_, declared_extents_;
};

} // namespace ebbtide::transform

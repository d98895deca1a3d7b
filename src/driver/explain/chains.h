// The ways by which derivatives get from a routine's inputs to its outputs.
#pragma once

#include "driver/explain/explanation.h"

namespace ebbtide::driver::explain {

class Chains {
public:
    Chains(const ir::Ledger& ledger, const ir::Version& version);

    /// Adds the variables that carry a derivative in `part`, each with a shortest chain that passes there.
    void add_carriers(int part, const std::function<std::string(const ir::Var&)>& name_of,
                      std::vector<Carrier>& carriers) const;

private:
    using Way = std::vector<const ir::Transit*>;
    /// The last transit of a shortest way to each variable that `ends` reach; null for those themselves.
    ir::VarMap<const ir::Transit*> search(const ir::VarSet& ends, bool forwards) const;
    Way way_through(const ir::Transit& transit) const;

    const ir::Ledger& ledger_;
    const ir::Version& version_;
    ir::VarMap<const ir::Transit*> from_inputs_, to_outputs_;
};

} // namespace ebbtide::driver::explain

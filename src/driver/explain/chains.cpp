#include "driver/explain/chains.h"

#include "ir/build.h"
#include "transform/accounts/accounts.h"

#include <algorithm>

namespace ebbtide::driver::explain {
using namespace ir;

Chains::Chains(const Ledger& ledger, const Version& version)
    : ledger_(ledger), version_(version), from_inputs_(search(version.inputs, true)),
      to_outputs_(search(version.outputs, false)) {}

VarMap<const Transit*> Chains::search(const VarSet& ends, bool forwards) const {
    VarMap<Way> leaving;
    for (const Transit& transit : version_.transits)
        leaving[forwards ? transit.from : transit.to].push_back(&transit);
    VarMap<const Transit*> reached;
    std::vector<Var> queue(ends.begin(), ends.end());
    for (const Var& var : ends) reached[var] = nullptr;
    for (std::size_t k = 0; k < queue.size(); ++k)
        for (const Transit* transit : leaving[queue[k]])
            if (const Var& next = forwards ? transit->to : transit->from;
                reached.try_emplace(next, transit).second)
                queue.push_back(next);
    return reached;
}

Chains::Way Chains::way_through(const Transit& transit) const {
    Way way;
    for (const Transit* step = &transit; step != nullptr; step = from_inputs_.at(step->from))
        way.push_back(step);
    std::ranges::reverse(way);
    for (const Transit* step = to_outputs_.at(transit.to); step != nullptr; step = to_outputs_.at(step->to))
        way.push_back(step);
    return way;
}

void Chains::add_carriers(int part, const std::function<std::string(const Var&)>& name_of,
                          std::vector<Carrier>& carriers) const {
    // Where a variable gets its derivative tells more than where it is read, or passes that to itself.
    const auto rank = [&](const Transit& transit, const Var& var) {
        return std::pair(transit.from == transit.to ? 2
                         : transit.to == var        ? 0
                                                    : 1,
                         way_through(transit).size());
    };
    VarMap<const Transit*> best;
    std::vector<Var> order;
    for (const Transit& transit : version_.transits) {
        if (!transform::lies_in(ledger_, transit.part, part) || !from_inputs_.contains(transit.from) ||
            !to_outputs_.contains(transit.to))
            continue;
        for (const Var& var : {transit.from, transit.to}) {
            const auto [known, is_new] = best.try_emplace(var, &transit);
            if (is_new) order.push_back(var);
            if (rank(transit, var) < rank(*known->second, var)) known->second = &transit;
        }
    }
    if (part == version_.part)
        for (const Var& var : version_.active)
            if (best.try_emplace(var, nullptr).second) order.push_back(var);

    std::set<std::string> named;
    for (const Carrier& carrier : carriers) named.insert(carrier.name);
    for (const Var& var : order) {
        Carrier carrier{name_of(var)};
        if (!is_real(var->type) || !named.insert(carrier.name).second) continue;
        if (const Transit* transit = best.at(var)) {
            const Way way = way_through(*transit);
            carrier.chain.push_back({name_of(way.front()->from)});
            for (const Transit* step : way)
                carrier.chain.push_back({name_of(step->to), step->position, step->callee});
        } else if (version_.inputs.contains(var)) {
            carrier.chain.push_back({carrier.name});
        }
        carriers.push_back(std::move(carrier));
    }
}

} // namespace ebbtide::driver::explain

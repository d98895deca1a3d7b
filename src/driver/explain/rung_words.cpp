#include "driver/explain/rung_words.h"

#include "driver/words.h"

namespace ebbtide::driver::explain {
using ir::Rung;
namespace {

struct RungWords {
    const char *name, *meaning, *refusal;
};

const RungWords& words_of(Rung rung) {
    static const RungWords table[] = {
        {"parallel", "the iterations do not touch each other's results", "not simply parallel"},
        {"gather", "each point collects what its neighbours would have added to it", "no gather"},
        {"partials, then gather", "one pass stores the costly factors, and a second collects them",
         "no partials"},
        {"coloured blocks", "blocks that lie too far apart to collide run at the same time",
         "no coloured blocks"},
        {"gather, with another loop outermost",
         "threads share out an inner loop, along which nothing collides", "no other loop outermost"},
        {"partials, then gather, by block",
         "each block sums into a copy of its own, and the copies are added", "no copies by block"},
        {"split", "each pattern of subscripts has a loop of its own", "no split"},
        {"coloured blocks, by inspection",
         "a first pass finds the blocks that do not overlap, and those run at the same time",
         "no inspection"},
        {"serial", "one iteration after another", ""}};
    return table[static_cast<int>(rung)];
}

} // namespace

std::string name_of(Rung rung) { return words_of(rung).name; }

Words describe_run(const Run& run, bool names_routine) {
    const std::string routine = names_routine ? "in " + run.routine + ", " : "";
    if (run.within != 0)
        return {routine + "runs as a part of the loop at line " + std::to_string(run.within)};
    const RungWords& rung = words_of(run.rung);
    Words means, parts;
    if (run.has_threads) means.push_back("threads" + (run.threads_if.empty() ? "" : " if " + run.threads_if));
    if (run.has_simd) means.emplace_back("vector instructions (SIMD)");
    for (const Rung part : run.parts) parts.emplace_back(words_of(part).name);
    Words lines{routine + rung.name + ": " + rung.meaning +
                (parts.empty() ? "" : " (" + joined(parts, "; ") + ")")};
    if (!means.empty()) lines.push_back("uses " + joined(means, ", and "));
    for (const auto& [better, cause] : run.obstacles)
        lines.push_back(words_of(better).refusal + (": " + cause));
    lines.insert(lines.end(), run.notes.begin(), run.notes.end());
    return lines;
}

} // namespace ebbtide::driver::explain

#include "driver/load.h"

#include "driver/head.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "transform/records/spread_members.h"

namespace ebbtide::driver {

std::vector<ir::Program> load_programs(const Input& input, const std::vector<Wish>& wishes,
                                       const std::vector<Wish>& earlier) {
    std::vector<std::string> texts;
    for (const auto* list : {&wishes, &earlier})
        for (const Wish& wish : *list) texts.push_back(wish.head);
    std::vector<ir::Program> programs = read_sources(input, texts);

    std::map<const ir::Program*, std::vector<std::string>> heads;
    std::vector<ir::Diagnostic> errors;
    std::vector<ir::Diagnostic> ignored;
    for (std::size_t k = 0; k < texts.size(); ++k)
        collect_refusal(k < wishes.size() ? errors : ignored, [&] {
            const Resolved found = find_head(programs, texts[k]);
            heads[found.program].push_back(found.request.head);
        });
    refuse_if_any(errors);

    for (ir::Program& program : programs)
        if (heads.contains(&program)) transform::spread_members(program, heads.at(&program));
    return programs;
}

} // namespace ebbtide::driver

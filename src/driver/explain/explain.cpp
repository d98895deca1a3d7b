#include "driver/explain/explain.h"

#include "driver/commands.h"
#include "driver/explain/gather.h"
#include "driver/files.h"
#include "driver/load.h"
#include "driver/produce.h"
#include "driver/sources.h"
#include "driver/words.h"
#include "transform/accounts/accounts.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace ebbtide::driver {
using explain::Explanation;
namespace {

std::string format_of(const ExplainOptions& form) {
    if (!form.format.empty()) return form.format;
    const std::string suffix = lower_case(Path(form.file).extension().string());
    return suffix == ".json" ? "json" : suffix == ".html" || suffix == ".htm" ? "html" : "text";
}

void refuse_to_replace(const std::string& file, const std::vector<std::string>& sources) {
    for (const std::string& source : sources)
        if (!file.empty() && is_same_file(file, source))
            throw ir::Refusal(position_of(file), "the explanation would replace this source file",
                              "give -o another name, such as explained.html");
}

/// The passes and printers are those of `tangent` and `adjoint`, so this explains just what they write.
Explanation explain_one(const Options& options, Wish wish, bool needs_files) {
    wish = expand_head(wish);
    wish.profile = wish.example = wish.helpers = false;
    std::vector<ir::Program> programs = load_programs(options, {wish});
    const Resolved resolved = resolve(programs, wish);
    const auto ledger = transform::request_accounts(programs[resolved.program - programs.data()]);
    Product product = produce(programs, {{wish, resolved}}, options);

    Derivatives& derived = product.derivatives.front();
    Explanation explanation = explain::gather(resolved, derived.program, derived.heads.front(), *ledger);
    explanation.heading = product.headings.front().front();
    explanation.warnings = derived.warnings;
    // The printers have refusals of their own, so they run whether their text is wanted or not.
    const Bundle bundle = make_bundle(programs, std::move(product), options);
    for (const auto& [name, text] : bundle.texts) {
        if (!needs_files) break;
        std::vector<emit::MarkedLine> lines = emit::split_marked_lines(text);
        for (emit::MarkedLine& line : lines)
            if (line.file >= std::ssize(explanation.sources)) line.file = -1;
        if (std::ranges::any_of(lines, [](const emit::MarkedLine& line) { return line.file >= 0; }))
            explanation.files.push_back({name, std::move(lines)});
    }
    return explanation;
}

} // namespace

int explain_derivatives(const Options& options, const std::vector<Wish>& wishes, const ExplainOptions& form) {
    refuse_to_replace(form.file, options.files);
    const std::string format = format_of(form);
    std::vector<Explanation> explanations;
    for (const Wish& wish : wishes) {
        explanations.push_back(explain_one(options, wish, format != "text"));
        refuse_to_replace(form.file, explanations.back().sources);
    }
    const auto write = format == "json"   ? explain::as_json
                       : format == "html" ? explain::as_html
                                          : explain::as_text;
    const std::string text = write(explanations);
    if (!form.file.empty()) {
        update_files({{form.file, text}});
        std::printf("wrote %s\n", form.file.c_str());
    } else if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw ir::Refusal({}, std::string("cannot write the explanation: ") + std::strerror(errno), "");
    }
    return exit_done;
}

} // namespace ebbtide::driver

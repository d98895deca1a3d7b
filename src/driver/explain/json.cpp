// The explanation for programs. docs/explain.md has the format.
#include "driver/explain/rung_words.h"
#include "driver/options.h"

#include <nlohmann/json.hpp>

namespace ebbtide::driver::explain {
using Json = nlohmann::ordered_json;
namespace {

constexpr int format_version = 1;
const Words sweep_names{"forward", "replayed", "reverse", "boundary"};
const Words holding_names{"tape", "array", "checkpoint", "set aside", "log", "scratch", "whole call"};
const Words accuracy_names{"exact", "at most", "about"};
const Words kind_names{"routine", "counted", "while", "array"};
const Words treatment_names{"differentiated", "unchanged", "passive", "rule",
                            "without source", "messages",  "inlined", "dropped"};

template <class Enum> const std::string& name_in(const Words& names, Enum value) {
    return names.at(static_cast<std::size_t>(value));
}

template <class Items, class Convert> Json list_of(const Items& items, const Convert& convert) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back(convert(item));
    return list;
}

Json placed(Json json, const ir::Position& position) {
    if (!position.file) return json;
    json["file"] = *position.file;
    json["line"] = position.line;
    return json;
}

Json of_bytes(const Bytes& bytes) {
    return {{"formula", bytes.formula},
            {"accuracy", name_in(accuracy_names, bytes.accuracy)},
            {"conditions", bytes.conditions},
            {"symbols", bytes.symbols}};
}

Json of_optional(const std::optional<Bytes>& bytes) { return bytes ? of_bytes(*bytes) : Json(); }

Json of_carrier(const Carrier& carrier) {
    return {{"name", carrier.name}, {"chain", list_of(carrier.chain, [](const Link& link) {
                                         Json json = placed({{"variable", link.variable}}, link.position);
                                         if (!link.callee.empty()) json["call"] = link.callee;
                                         return json;
                                     })}};
}

Json of_run(const Run& run) {
    Json json{{"sweep", name_in(sweep_names, run.sweep)}, {"routine", run.routine}};
    if (run.within != 0) {
        json["within"] = run.within;
        return json;
    }
    json["rung"] = name_of(run.rung);
    json["blocked"] = list_of(run.obstacles, [](const auto& obstacle) {
        return Json{{"rung", name_of(obstacle.first)}, {"cause", obstacle.second}};
    });
    if (!run.parts.empty()) json["parts"] = list_of(run.parts, name_of);
    json["threads"] = run.has_threads;
    if (!run.threads_if.empty()) json["threads_if"] = run.threads_if;
    json["simd"] = run.has_simd;
    json["notes"] = run.notes;
    return json;
}

Json of_stored(const Stored& stored) {
    Json json = placed({{stored.is_call ? "call" : "name", stored.name}}, stored.position);
    if (!stored.holds.empty()) json["holds"] = stored.holds;
    json["kind"] = name_in(holding_names, stored.holding);
    json["routine"] = stored.routine;
    json["each"] = of_optional(stored.each);
    json["bytes"] = of_optional(stored.total);
    return json;
}

Json of_section(const Section& section) {
    Json json = Json::object();
    if (section.kind == Section::Kind::Routine) {
        json = placed({{"name", section.name}}, section.position);
        json["treatment"] = name_in(treatment_names, section.treatment);
        json[section.treatment == Section::Treatment::Inlined ? "into" : "generated"] = section.generated;
        json["unrolled_loops"] = section.vanished_loops;
    } else {
        json = placed({{"kind", name_in(kind_names, section.kind)}}, section.position);
        if (!section.name.empty()) json["index"] = section.name;
        if (!section.written_in.empty()) json["inlined_from"] = section.written_in;
        json["independent"] = section.is_independent;
        if (!section.dependence.empty()) json["dependence"] = section.dependence;
        json["steady_state"] = section.is_steady;
        if (section.is_time_loop)
            json["time_loop"] = {{"step", of_optional(section.step)},
                                 {"checkpoint", of_optional(section.checkpoint)}};
        if (!section.checkpoint_limit.empty())
            json["time_loop"]["most_checkpoints"] = section.checkpoint_limit;
        json["runs"] = list_of(section.runs, of_run);
    }
    json["carriers"] = list_of(section.carriers, of_carrier);
    json["hidden_state"] = list_of(section.hidden, [](const HiddenVariable& var) {
        return Json{{"name", var.name},
                    {"home", var.home},
                    {"read", var.is_read},
                    {"written", var.is_written},
                    {"derivative", var.carries_derivative}};
    });
    json["side_effects"] = section.has_side_effects;
    json["stored"] = list_of(section.stored, of_stored);
    Json& totals = json["stored_in_all"] = Json::object();
    for (const auto& [routine, bytes] : section.totals) totals[routine] = of_bytes(bytes);
    json["recomputed"] = list_of(section.recomputed, [](const Recomputed& again) {
        return placed({{again.is_call ? "call" : "name", again.name}}, again.position);
    });
    json["read_again"] = section.reread;
    json["loops"] = list_of(section.loops, of_section);
    return json;
}

/// Runs of generated lines that come from one source line.
Json links_of(const GeneratedFile& file, const Words& sources) {
    Json links = Json::array();
    for (std::size_t k = 0, end = 0; k < file.lines.size(); k = end) {
        const emit::MarkedLine& line = file.lines[k];
        const auto is_alike = [&](const emit::MarkedLine& next) {
            return next.file == line.file && next.line == line.line && next.sweep == line.sweep;
        };
        while (end < file.lines.size() && is_alike(file.lines[end])) ++end;
        if (line.file >= 0)
            links.push_back({{"first", k + 1},
                             {"last", end},
                             {"sweep", name_in(sweep_names, line.sweep)},
                             {"file", sources.at(line.file)},
                             {"line", line.line}});
    }
    return links;
}

Json of_explanation(const Explanation& explanation) {
    Json json{{"mode", mode_name(explanation.mode)}, {"head", explanation.head},
              {"call", explanation.heading},         {"wrt", explanation.inputs},
              {"of", explanation.outputs},           {"stored", of_bytes(explanation.stored)}};
    Json& totals = json["by_kind"] = Json::object();
    for (const auto& [holding, bytes] : explanation.totals)
        totals[name_in(holding_names, holding)] = of_bytes(bytes);
    json["warnings"] = list_of(explanation.warnings, [](const ir::Diagnostic& warning) {
        return placed({{"cause", warning.cause}, {"remedy", warning.remedy}}, warning.position);
    });
    json["routines"] = list_of(explanation.routines, of_section);
    json["files"] = list_of(explanation.files, [&](const GeneratedFile& file) {
        return Json{{"name", file.name}, {"links", links_of(file, explanation.sources)}};
    });
    return json;
}

} // namespace

std::string as_json(const std::vector<Explanation>& explanations) {
    const Json json{{"format", format_version}, {"derivatives", list_of(explanations, of_explanation)}};
    return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace ebbtide::driver::explain

#include "transform/jacobian/side_effects.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "analysis/unseen_code.h"
#include "ir/build.h"
#include "ir/communication.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <string_view>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

using Words = std::vector<std::string>;

/// The names that it calls or the keywords that it has, in lower case; nothing from its strings.
Words words_of(const Program& program, const Stmt& stmt) {
    const bool is_unseen =
        analysis::calls_routine(stmt) && !analysis::has_body(program.routines.at(stmt.callee));
    if (!is_unseen && stmt.kind != Kind::Opaque) return {};
    Words words(1);
    char quote = 0;
    bool is_escaped = false;
    for (const char c : is_unseen ? program.routines.at(stmt.callee).name : stmt.snippet->text) {
        const auto letter = static_cast<unsigned char>(c);
        if (quote != 0) {
            if (c == quote && !is_escaped) quote = 0;
            is_escaped = c == '\\' && !is_escaped;
        } else if (std::isalnum(letter) != 0 || c == '_') {
            words.back() += static_cast<char>(std::tolower(letter));
        } else {
            if (c == '"' || c == '\'') quote = c;
            if (!words.back().empty()) words.emplace_back();
        }
    }
    return words;
}

bool has_any(const Words& words, std::span<const std::string_view> wanted) {
    return std::ranges::find_first_of(words, wanted) != words.end();
}

} // namespace

bool is_stop(const Program& program, const Stmt& stmt) {
    static constexpr std::string_view endings[] = {
        "exit",         "_exit",     "abort",         "trap",      "__builtin_trap", "__assert_fail",
        "ebbtide_stop", "mpi_abort", "mpi_abort_f08", "terminate", "throw"};
    if (stmt.kind == Kind::Call && stmt.runtime == Runtime::Stop) return true;
    const Words words = words_of(program, stmt);
    if (words.empty()) return false;
    const bool is_fortran_stop =
        words[0] == "stop" || (words[0] == "error" && words.size() > 1 && words[1] == "stop");
    return has_any(words, endings) || (stmt.kind == Kind::Opaque && is_fortran_stop);
}

bool is_message(const Program& program, const Stmt& stmt) {
    if (!analysis::calls_routine(stmt) || is_stop(program, stmt)) return false;
    const auto& communication = program.routines.at(stmt.callee).communication;
    return communication && communication->role != Communication::Role::Query;
}

bool is_repeatable(const Program& program, const Stmt& stmt) {
    static constexpr std::string_view changing[] = {"rand",         "clock", "time", "second", "rusage",
                                                    "distribution", "print", "puts", "cout",   "cerr"};
    if (stmt.kind == Kind::Opaque && stmt.effect != Effect::Output) return stmt.effect == Effect::None;
    if (stmt.kind == Kind::Call) {
        const Routine& callee = program.routines.at(stmt.callee);
        if (callee.rule || callee.communication) return true;
        if (analysis::memory_of(callee) != analysis::Memory::None) return false;
    }
    return std::ranges::none_of(words_of(program, stmt), [](const std::string& word) {
        return word == "write" || std::ranges::any_of(changing, [&](std::string_view part) {
                   return word.find(part) != std::string::npos;
               });
    });
}

void drop_stops_on_data(Program& program, const std::string& head) {
    const VarSet changed =
        analysis::EffectAnalysis(program).changes_of(program.routines.at(head).body).writes;
    const auto is_data = [&](const Var& var) { return is_real(var->type) || changed.contains(var); };
    const auto tests_sizes = [&](const Stmt& stmt) {
        return stmt.kind == Kind::If && std::ranges::none_of(variables_of(stmt), is_data);
    };
    const auto drop = [&](Block& block) {
        std::erase_if(block, [&](const Stmt& stmt) { return is_stop(program, stmt); });
    };
    for (auto& [key, routine] : program.routines) {
        if (key != head) for_each_block(routine.body, drop);
        for (Stmt& stmt : routine.body) {
            if (key != head || tests_sizes(stmt)) continue;
            for_each_block(stmt.body, drop);
            for_each_block(stmt.otherwise, drop);
        }
    }
}

} // namespace ebbtide::transform::sparse

// IR text is parsed or refused. What is parsed can be printed and verified, and if it is sound, parsed again.
#include "ir/text.h"
#include "ir/variables.h"
#include "ir/verify.h"
#include "target.h"

namespace {

namespace ir = ebbtide::ir;

/// Printing spells out conversions and `else if`, which can take a text past a limit.
bool names_a_limit(const std::string& cause) {
    return cause.find("is nested more than") != std::string::npos;
}

void read_again(const std::string& printed) {
    try {
        const ir::Program again = ir::parse_program(printed);
        fuzz::require(ir::verify(again).empty(), "a sound program is printed as a sound one:\n" + printed);
        const std::string reprinted = ir::to_text(again);
        fuzz::require(reprinted == printed,
                      "the text survives parsing:\n" + printed + "became\n" + reprinted);
    } catch (const ir::Refusal& refusal) {
        fuzz::require(names_a_limit(refusal.what()),
                      "what is printed can be parsed:\n" + printed + refusal.what());
    }
}

bool is_sound(std::string_view input) {
    ir::Program program;
    try {
        program = ir::parse_program(input);
    } catch (const ir::Refusal&) {
        return false;
    }
    const std::string printed = ir::to_text(program);
    if (!ir::verify(program).empty()) return false;
    read_again(printed);
    return true;
}

} // namespace

bool fuzz::read(std::string_view input) {
    const bool is_taken = is_sound(input);
    ir::release_variables();
    return is_taken;
}

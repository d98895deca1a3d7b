#include "common/progress.h"

#include "common/ranks.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>
#include <unistd.h>

namespace apps {
namespace {

constexpr const char* erase_line = "\r\033[K";

} // namespace

Progress::Progress(std::string job, bool is_quiet)
    : job_(std::move(job)), is_quiet_(is_quiet || !is_first_rank()),
      is_terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
    if (needs_erasing_) std::fputs(erase_line, stderr);
}

void Progress::show(const std::string& state, double share) {
    const double now = watch_.seconds();
    std::string line = job_ + ": " + state;
    if (share > 0)
        line += ", about " + duration_text(std::ceil(now * std::max(1 / share - 1, 0.0))) + " left";
    std::fputs((is_terminal_ ? erase_line + line : line + "\n").c_str(), stderr);
    needs_erasing_ = is_terminal_;
    next_ = now + (is_terminal_ ? 0.2 : std::clamp(now / 4, 2.0, 60.0));
}

std::string duration_text(double seconds) {
    if (seconds < 100) return fmt::format("{:.3g} s", seconds);
    const double whole = std::round(seconds), minutes = std::floor(whole / 60);
    if (minutes < 60) return fmt::format("{} min {} s", minutes, std::fmod(whole, 60));
    return fmt::format("{} h {} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

} // namespace apps

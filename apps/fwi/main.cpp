#include "fwi/commands/commands.h"

int main(int argc, char** argv) {
    return apps::run_app("ebbtide-fwi",
                         "Full-waveform inversion of elastic waves, with a gradient that Ebbtide generates.\n"
                         "Without a command, it inverts a small built-in model.",
                         {fwi::model_command(), fwi::gradient_command(), fwi::invert_command(),
                          fwi::benchmark_command(), fwi::info_command()},
                         argc, argv, {"invert"});
}
